import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { publishBatch, publishPending } from "../../src/feed/publish/publish.ts";
import { readUnpublished } from "../../src/feed/publish/unpublished.ts";
import { servingOf } from "../../src/feed/state/feed-state.ts";
import type { ReadState } from "../../src/feed/state/read-state.ts";
import { ReadStateTracker } from "../../src/feed/state/tracker.ts";
import { readSettings } from "../../src/settings.ts";
import { track } from "../../src/tracking/track.ts";
import { openTestDatabase } from "../support/database.ts";
import { canStartCluster, startCluster } from "../support/postgres.ts";
import { eventually, startTidemark } from "../support/tidemark.ts";
import { startDatabase } from "./publishing.ts";

const INSERT = `INSERT INTO tidemark.subsidy (id, titles, issuer) VALUES ('test:a', '{"en": "A"}', 'first')`;
const setIssuer = (issuer: string) => `UPDATE tidemark.subsidy SET issuer = '${issuer}'`;
const lastIssuer = async ({ versions }: ReadState) => (await versions.last("test:a"))?.document.issuer;

/**
 * The state from a reading whose answer is on its way while an update commits and the node publishes it. The node knows
 * of `setting`, which is undone for that reading alone.
 */
async function overtakenWith(setting = "", undo = "") {
  const { db, close } = await openTestDatabase();
  onTestFinished(close);
  await db.query(`${INSERT}; ${setting}`);
  await publishPending(db);
  const writes: string[] = [];
  async function meanwhile() {
    for (const text of writes.splice(0)) {
      await db.query(text);
      readStates.receive((await publishBatch(db, (await readUnpublished(db))!))!);
    }
  }
  const lookup = (text: string, values: unknown[]) => db.lookup(text, values).finally(meanwhile);
  const readStates = new ReadStateTracker(db, 1_000_000, { lookup } as any);
  expect(await lastIssuer(await readStates.fresh())).toBe("first");
  if (undo) await db.query(undo);
  writes.push(`${setting}; ${setIssuer("second")}`);
  return readStates.fresh();
}

test("a reading that the publisher overtakes gives no record older than its head", async () => {
  const readState = await overtakenWith();
  expect([readState.head.seq, await lastIssuer(readState)]).toEqual([2, "second"]);
});

test.each([
  [
    "subject",
    "INSERT INTO tidemark.subject (name, public) VALUES ('public.new', true) ON CONFLICT (name) DO UPDATE SET public = true",
    "UPDATE tidemark.subject SET public = false WHERE name = 'public.new'",
    {
      publicSubjects: expect.arrayContaining(["public.new"]),
    },
  ],
  [
    "disabled source",
    "INSERT INTO tidemark.source (id, subject, enabled) VALUES ('off', 'subsidy', false)",
    "DELETE FROM tidemark.source WHERE id = 'off'",
    {
      disabledSources: ["off"],
    },
  ],
  [
    "subject's first source",
    "INSERT INTO tidemark.source (id, subject) VALUES ('tenders', 'notice')",
    "DELETE FROM tidemark.source WHERE id = 'tenders'",
    {
      subjectsWithSources: expect.arrayContaining(["notice"]),
    },
  ],
])("nor does it lack a %s that is older than its head", async (_, setting, undo, expected) => {
  expect(await overtakenWith(setting, undo)).toMatchObject({ head: { seq: 2 }, ...expected });
});

const HOLD_FEED = "BEGIN; SELECT FROM tidemark.feed_state FOR NO KEY UPDATE";
const BLOCKED = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

/** What a subscriber gets who comes after a table is shown or hidden, while the publisher's statement is under way. */
async function eventsAfterSetting(isPublic: boolean) {
  const t = await startTidemark();
  await t.sql("CREATE TABLE docs (id int PRIMARY KEY)");
  await track(t.db, [{ table: "docs", public: !isPublic }]);
  const holder = await t.session();
  await holder.query(HOLD_FEED);
  await t.db.query("INSERT INTO docs VALUES (1)");
  await eventually(async () => expect(await t.db.query(BLOCKED)).not.toEqual([]));
  await t.db.query("UPDATE tidemark.subject SET public = $1 WHERE name = 'public.docs'", [isPublic]);

  const { readStates } = t.server.node;
  const watchers = readStates.watcherCount;
  const seen = await t.subscribe("subjectId");
  onTestFinished(seen.close);
  await eventually(() => expect(readStates.watcherCount).toBe(watchers + 1));
  await holder.query("COMMIT");
  await eventually(() => expect(readStates.latest.head.seq).toBe(1));
  await t.sql(INSERT);
  await eventually(() => expect(seen.events.at(-1)).toEqual({ subjectId: "test:a" }));
  return seen.events.map(({ subjectId }) => subjectId);
}

test("a subscriber skips no event of a table that was made public while the publisher wrote", async () => {
  expect(await eventsAfterSetting(true)).toEqual(["public.docs:1", "test:a"]);
});

test("nor does it get one of a table that was made private meanwhile", async () => {
  expect(await eventsAfterSetting(false)).toEqual(["test:a"]);
});

test.each([
  ["disabled source", "INSERT INTO tidemark.source (id, subject, enabled) VALUES ('off', 'subsidy', false)"],
  ["subject's first source", "INSERT INTO tidemark.source (id, subject) VALUES ('tenders', 'notice')"],
])("a publication does not take back a %s that the node has read of since it began", async (_, write) => {
  const t = await startDatabase();
  await t.rows(INSERT);
  const readStates = new ReadStateTracker(t.db, 1_000_000);
  const batch = (await readUnpublished(t.db))!;
  const holder = await t.session();
  await holder.query(HOLD_FEED);
  const publishing = publishBatch(t.db, batch);
  await eventually(async () => expect(await t.rows(BLOCKED)).not.toEqual([]));
  await t.rows(write);
  const serving = servingOf(await readStates.fresh());
  await holder.query("COMMIT");
  readStates.receive((await publishing)!);
  expect(servingOf(readStates.latest)).toBe(serving);
  expect((await readStates.fresh()).head.seq).toBe(1);
});

test.skipIf(!canStartCluster)("a version that a crash loses is forgotten, though no reading failed", async () => {
  const cluster = await startCluster({ settings: { wal_writer_delay: "10s", autovacuum: "off" } });
  onTestFinished(cluster.destroy);
  const db = await openDatabase(readSettings({ DATABASE_URL: cluster.url }));
  onTestFinished(() => db.close());
  await db.query(INSERT);
  await publishPending(db);
  const readStates = new ReadStateTracker(db, 1_000_000);
  const second = async () =>
    (await (await readStates.fresh()).versions.get({ recordId: "test:a", version: 2 }))?.document;

  // With the log's writer stopped, this commit stays in memory.
  const [{ pid }] = await db.query<any>("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
  process.kill(pid, "SIGSTOP");
  await db.query(`SET LOCAL synchronous_commit = off; ${setIssuer("lost")}`);
  expect([await lastIssuer(await readStates.fresh()), (await second())?.issuer]).toEqual(["lost", "lost"]);
  process.kill(pid, "SIGKILL");
  await eventually(async () =>
    expect(await db.query("SELECT issuer FROM tidemark.subsidy")).toEqual([{ issuer: "first" }]),
  );

  expect(await lastIssuer(await readStates.fresh())).toBe("first");
  await db.query(setIssuer("kept"));
  expect((await second())?.issuer).toBe("kept");
});
