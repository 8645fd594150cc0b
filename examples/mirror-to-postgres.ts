// Keeps the open subsidies in a table of your own. Usage: tsx mirror-to-postgres.ts TIDEMARK_URL POSTGRES_URL
import pg from "pg";
import { type MirrorStore, mirror } from "tidemark/client";

const [url = "", postgresUrl] = process.argv.slice(2);
const db = new pg.Client(postgresUrl);
await db.connect();

// A second run waits for the first. Readers see all of a run or none of it.
await db.query(`
  BEGIN;
  SELECT pg_advisory_xact_lock(hashtext('open_subsidy'));
  CREATE TABLE IF NOT EXISTS open_subsidy (id text PRIMARY KEY, document jsonb NOT NULL);
  CREATE TABLE IF NOT EXISTS mirror_cursor (name text PRIMARY KEY, cursor text)`);

const store: MirrorStore = {
  upsert: (records) =>
    db.query(
      `INSERT INTO open_subsidy SELECT * FROM jsonb_to_recordset($1) AS page (id text, document jsonb)
       ON CONFLICT (id) DO UPDATE SET document = excluded.document`,
      [JSON.stringify(records)],
    ),
  delete: (ids) => db.query("DELETE FROM open_subsidy WHERE id = ANY ($1)", [ids]),
  list: async () => (await db.query("SELECT id, document FROM open_subsidy")).rows,
  loadCursor: async () =>
    (await db.query("SELECT cursor FROM mirror_cursor WHERE name = 'open_subsidy'")).rows[0]?.cursor,
  saveCursor: (cursor) =>
    db.query(
      "INSERT INTO mirror_cursor VALUES ('open_subsidy', $1) ON CONFLICT (name) DO UPDATE SET cursor = excluded.cursor",
      [cursor],
    ),
};

try {
  const key = process.env.TIDEMARK_KEY;
  console.log(await mirror({ url, key, subject: "subsidy", filter: { statuses: ["OPEN"] }, store, verify: true }));
  await db.query("COMMIT");
} finally {
  await db.end();
}
