import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Database } from "../../src/db/database.ts";
import { takeInInbox } from "../../src/history/inbox.ts";
import type { Declaration } from "../../src/tracking/declaration.ts";
import { track } from "../../src/tracking/track.ts";
import { startDatabase } from "../feed/publishing.ts";
import { startTidemark, type Tidemark } from "../support/tidemark.ts";

/** Makes these tables and tracks some of them. Gives ways to track more, and to read their history. */
async function trackOn(db: Database, schema: string, declarations: (Declaration | string)[]) {
  await db.query(schema);
  const trackTables = (...tables: (Declaration | string)[]) =>
    track(
      db,
      tables.map((table) => (typeof table === "string" ? { table } : table)),
    );
  await trackTables(...declarations);

  async function versions(id: string) {
    await takeInInbox(db);
    const columns = "version, removal, cause, document";
    return db.query<any>(`SELECT ${columns} FROM tidemark.version WHERE record_id = $1 ORDER BY version`, [id]);
  }
  return {
    track: trackTables,
    versions,
    /** Oldest first, with null for a removal. */
    documents: async (id: string) => (await versions(id)).map(({ removal, document }) => (removal ? null : document)),
  };
}

/** A database with these tables and no server, so that notes stay in the inbox until the test takes them in. */
export async function startUnserved(schema: string, ...declarations: (Declaration | string)[]) {
  const t = await startDatabase();
  return { ...t, ...(await trackOn(t.db, schema, declarations)) };
}

/** A server on a database with these tables, some of them tracked. */
export async function startTracking(schema: string, ...declarations: (Declaration | string)[]) {
  const t = await startTidemark();
  const tracking = await trackOn(t.db, schema, declarations);
  await t.reload();
  return {
    ...t,
    ...tracking,
    track: (...tables: (Declaration | string)[]) => tracking.track(...tables).finally(t.reload),
    /** Runs SQL, a little later than what came before, and gives its events as `<kind> <id>`, sorted. */
    async eventsOf(write: string | (() => Promise<unknown>)) {
      // Each `sql` waits until what was written before is in the feed.
      await t.sql("SELECT");
      const after = await t.latestCursor();
      await t.sql("SELECT pg_sleep(0.003)");
      await (typeof write === "string" ? t.sql(write) : write());
      await t.sql("SELECT");
      const events = await t.admin.feed("type subjectId", { after });
      return events.map(({ type, subjectId }) => `${type.split(".").at(-1)} ${subjectId}`).sort();
    },
    /** The first value of a query's first row. */
    value: async (query: string) => Object.values((await t.sql(query))[0] ?? {})[0] as any,
  };
}

/** A role that can log in and has no privileges, and the URL that it connects with. */
export async function createRole(t: Tidemark) {
  const name = `role_${randomBytes(6).toString("hex")}`;
  await t.sql(`CREATE ROLE ${name} LOGIN PASSWORD 'invented'`);
  const url = Object.assign(new URL(t.env.DATABASE_URL), { username: name, password: "invented" });
  return { name, url: url.href };
}

export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), "tidemark-tracking-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export const VOTES = `CREATE TABLE votes (id int PRIMARY KEY, position text, hash text);
  INSERT INTO votes VALUES (1, 'for', 'a'), (2, 'against', 'b');`;

export const votes = { table: "votes", ignore: ["hash"] };

export const datedVotes = { ...votes, dates: true };
