import { describe, expect, onTestFinished, test } from "vitest";
import { download } from "../export/exports.ts";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { insertSql, LISTENERS, lacksPgBouncer, newDatabase, rowsAt } from "./setup.ts";

// PgBouncer leaves the last name in place for a client that gives none, and plpgsql's settings appear when it loads.
const SESSION = `SELECT pg_backend_pid() AS pid,
  (SELECT json_object_agg(name, setting ORDER BY name) FROM pg_settings
   WHERE name <> 'application_name' AND name !~ '^plpgsql') AS settings,
  ARRAY(SELECT pg_listening_channels()) AS channels, ARRAY(SELECT name FROM pg_prepared_statements) AS prepared,
  ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = pg_my_temp_schema()) AS temporary,
  (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) AS locks,
  nullif(current_setting('tidemark.cause', true), '') AS cause`;

async function pooledDatabase(poolSize: number) {
  const direct = await newDatabase();
  await rowsAt(direct, `ALTER DATABASE ${new URL(direct).pathname.slice(1)} SET timezone = 'America/New_York'`);
  const { url, stop } = await startPgBouncer(direct, poolSize);
  onTestFinished(stop);
  return { direct, url };
}

describe.skipIf(lacksPgBouncer)("behind PgBouncer in transaction mode", () => {
  test.each([1, 4])("two nodes migrate, import, tick, search, sync and deliver on %i connections", async (size) => {
    const { url } = await pooledDatabase(size);
    const [a, b] = await Promise.all([1, 2].map(() => startTidemark({ env: { DATABASE_URL: url }, clock: true })));
    const live = await b.subscribe();
    await Promise.all([
      a.import([call("1")], { observedAt: "2024-01-02T03:04:05.000Z" }),
      b.import([call("2")], { source: "other" }),
    ]);
    await a.admin.query('mutation { removeRecord(id: "other:2") { subjectId } }');
    await rowsAt(
      url,
      `SET LOCAL tidemark.valid_from = '2019-01-01Z'; ${insertSql(3)};
       UPDATE tidemark.subsidy SET application_window = '{"closes_at": "2020-01-01"}' WHERE id = 'test:3'`,
    );
    await expect
      .poll(() => live.events.map(({ type }) => type.replace("subsidy.", "")))
      .toEqual(["created", "created", "removed", "created", "status_changed"]);
    const read = await b.query(`{ sources { lastImportAt } sync(subject: "subsidy") { totalCount }
      subsidies(filter: { statuses: [OPEN] }) { nodes { id } } }`);
    expect(read.sources[1].lastImportAt).toBe("2024-01-02T03:04:05.000Z");
    expect([read.sync.totalCount, read.subsidies.nodes]).toEqual([2, [{ id: "test:1" }]]);
  });

  test("leaves nothing in a session that another application gets", async () => {
    const { url } = await pooledDatabase(1);
    const before = await rowsAt(url, SESSION);
    const node = await startTidemark({ env: { DATABASE_URL: url }, clock: true });
    await node.import([call("1", { application_window: { closes_at: "2020-01-01" } }), call("2")]);
    await node.admin.query('mutation { removeRecord(id: "test:2", duplicateOf: "test:1") { subjectId } }');
    await node.query('{ subsidies { totalCount } sync(subject: "subsidy") { digest } sources { id } }');
    expect(await rowsAt(url, SESSION)).toEqual(before);
  });

  test("exports a search, an instant and a difference on one connection", async () => {
    const { url } = await pooledDatabase(1);
    const node = await startTidemark({ env: { DATABASE_URL: url } });
    await node.import([call("1")], { observedAt: "2024-01-01T00:00:00.000Z" });
    await node.import([call("1", { issuer: "Ponds" }), call("2")], { observedAt: "2024-03-01T00:00:00.000Z" });
    const ids = async (query: string) => (await download(node, query)).rows.map(({ id }) => id);
    expect(await ids("sources=test")).toEqual(["test:1", "test:2"]);
    expect(await ids("at=2024-02-01")).toEqual(["test:1"]);
    expect((await download(node, "from=2024-02-01")).rows.map(({ kind }) => kind)).toEqual(["changed", "added"]);
  });

  test("listens on DATABASE_DIRECT_URL", async () => {
    const { url, direct } = await pooledDatabase(1);
    await startTidemark({ env: { DATABASE_URL: url, DATABASE_DIRECT_URL: direct } });
    await expect.poll(() => rowsAt(direct, LISTENERS)).toHaveLength(1);
    expect((await rowsAt(url, SESSION))[0].channels).toEqual([]);
  });
});
