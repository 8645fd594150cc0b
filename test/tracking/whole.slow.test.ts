import { join } from "node:path";
import { expect, test } from "vitest";
import { dump } from "../../src/dump/dump.ts";
import { reconcileAltered, startReconciler } from "../../src/tracking/reconcile.ts";
import { trackingStatus } from "../../src/tracking/status.ts";
import { track } from "../../src/tracking/track.ts";
import { untrack } from "../../src/tracking/untrack.ts";
import { hasPostgres } from "../support/postgres.ts";
import { ADMIN_KEY } from "../support/tidemark.ts";
import { scratchFolder, startTracking, startUnserved, VOTES, votes } from "./tracked.ts";

const open = { ...votes, public: true };
const SYNC = `{ sync(subject: "public.votes") { digest } }`;
const PARTITIONED = `CREATE TABLE votes (id int PRIMARY KEY, position text, hash text) PARTITION BY LIST (id);
  CREATE TABLE one PARTITION OF votes FOR VALUES IN (1); INSERT INTO votes VALUES (1, 'for')`;

async function standingOf(t: Awaited<ReturnType<typeof startTracking>>) {
  const metrics = await fetch(new URL("/metrics", t.url), { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
  return {
    needsAttention: (await trackingStatus(t.db))[0]?.needsAttention,
    metric: /^tidemark_tracked_table_whole\{subject="public.votes"\} (\d)/m.exec(await metrics.text())?.[1],
    sync: (await t.post(SYNC)).errors?.[0].extensions.code,
  };
}
const WHOLE = { needsAttention: false, metric: "1", sync: undefined };
const BROKEN = { needsAttention: true, metric: "0", sync: "UNAVAILABLE" };

test.each([
  [
    "another table has its name",
    `CREATE TABLE fresh (LIKE votes INCLUDING ALL); INSERT INTO fresh VALUES (1, 'swapped');
     ALTER TABLE votes RENAME TO stale; ALTER TABLE fresh RENAME TO votes`,
    "SELECT",
  ],
  ["lost its triggers", `DROP TABLE votes; ${VOTES} DELETE FROM votes WHERE id = 2`, "SELECT"],
  ["triggers are disabled", "ALTER TABLE votes DISABLE TRIGGER USER; DELETE FROM votes", "SELECT"],
  ["no longer unique", "ALTER TABLE votes DROP CONSTRAINT votes_pkey", "ALTER TABLE votes ADD PRIMARY KEY (id)"],
])(
  "status, the metric, the log, sync and dump all say so when a history is broken: %s",
  async (cause, change, cure) => {
    const t = await startTracking(VOTES, open);
    await t.sql(change);
    expect(await reconcileAltered(t.db)).toEqual([expect.stringContaining(cause)]);
    expect(await standingOf(t)).toEqual(BROKEN);
    expect((await t.post(SYNC)).errors[0].message).not.toContain(cause);
    await expect(dump(t.db, join(await scratchFolder(), "dump"))).rejects.toThrow(cause);
    await t.sql(cure);
    await t.track("votes");
    expect(await standingOf(t)).toEqual(WHOLE);
    expect(await trackingStatus(t.db, { verify: true })).toMatchObject([{ needsAttention: false }]);
  },
);

test("TRUNCATE of a partition that has no trigger yet is noticed, and the background check catches up", async () => {
  const t = await startTracking(PARTITIONED, open);
  await t.sql("CREATE TABLE rest PARTITION OF votes DEFAULT; INSERT INTO votes VALUES (2), (3)");
  expect(await t.eventsOf("TRUNCATE votes; INSERT INTO votes VALUES (2)")).toEqual([
    "removed public.votes:1",
    "removed public.votes:3",
  ]);
  expect(await t.eventsOf("TRUNCATE rest")).toEqual([]);
  expect(await standingOf(t)).toEqual(BROKEN);
  const reconciler = startReconciler(t.db, console.error, new AbortController().signal);
  expect(await t.eventsOf(() => reconciler.stop())).toEqual(["removed public.votes:2"]);
  await t.sql("INSERT INTO votes VALUES (4)");
  expect(await t.eventsOf("TRUNCATE rest")).toEqual(["removed public.votes:4"]);
  expect(await standingOf(t)).toEqual(WHOLE);
});

test.skipIf(!hasPostgres)("a TRUNCATE whose snapshot lacks a row still ends with that row removed", async () => {
  const t = await startUnserved(VOTES, votes);
  const writer = await t.session();
  await writer.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  await t.rows("INSERT INTO votes VALUES (3)");
  await writer.query("TRUNCATE votes; COMMIT");
  expect(await trackingStatus(t.db)).toMatchObject([{ needsAttention: true }]);
  await reconcileAltered(t.db);
  expect((await t.documents("public.votes:3")).at(-1)).toBeNull();
});

test("grants, indexes, other columns and a rename call for no comparison", async () => {
  const t = await startUnserved(VOTES, votes);
  await t.rows(`GRANT SELECT ON votes TO PUBLIC; CREATE INDEX ON votes (position); ALTER TABLE votes ADD note text, ALTER hash TYPE int USING 0;
    TRUNCATE votes; ALTER TABLE votes RENAME TO ballots`);
  expect(await trackingStatus(t.db)).toEqual([
    { name: "public.votes", needsAttention: false, state: "is whole. Not served yet: note." },
  ]);
});

test("status --verify finds what nothing else can, and status and tick exit with 1", async () => {
  const t = await startTracking(VOTES, votes);
  expect(await t.cli("status", "--verify")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("ok public.votes is whole"),
  });
  await t.db.query(
    "UPDATE votes SET position = 'x' WHERE id = 2; SET LOCAL tidemark.taking_in = on; DELETE FROM tidemark.inbox",
  );
  const { code, stdout } = await t.cli("status", "--verify", "--json");
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { needsAttention: true, tables: [{ state: expect.stringContaining("the record public.votes:2") }] },
  ]);
  await t.sql("ALTER TABLE votes DISABLE TRIGGER USER");
  expect(await t.cli("tick")).toMatchObject({ code: 1, stderr: expect.stringContaining("triggers are disabled") });
});

test("what status --verify finds is refused by sync until a comparison has mended it", async () => {
  const t = await startTracking(VOTES, open);
  await t.db.query("UPDATE votes SET position = 'x'; SET LOCAL tidemark.taking_in = on; DELETE FROM tidemark.inbox");
  await trackingStatus(t.db, { verify: true });
  expect(await standingOf(t)).toEqual(BROKEN);
  await t.sql("SELECT tidemark.begin_comparison(1)");
  expect(await standingOf(t)).toEqual(BROKEN);
  await reconcileAltered(t.db);
  expect(await standingOf(t)).toEqual(WHOLE);
  expect((await t.documents("public.votes:1")).at(-1)).toEqual({ id: 1, position: "x" });
});

test.skipIf(!hasPostgres)("a write that is open while its enum value is renamed ends with the new name", async () => {
  const t = await startUnserved(
    "CREATE TYPE side AS ENUM ('for'); CREATE TABLE votes (id int PRIMARY KEY, position side)",
    "votes",
  );
  const writer = await t.session();
  await writer.query("BEGIN; INSERT INTO votes VALUES (1, 'for')");
  await t.rows("ALTER TYPE side RENAME VALUE 'for' TO 'aye'");
  await Promise.all([reconcileAltered(t.db), writer.query("SELECT pg_sleep(1); COMMIT")]);
  expect((await t.documents("public.votes:1")).at(-1)).toEqual({ id: 1, position: "aye" });
});

test.skipIf(!hasPostgres)("a migration that commits just as a comparison begins gets one of its own", async () => {
  const t = await startUnserved(VOTES, votes);
  await t.rows("UPDATE tidemark.tracking SET missed = 'invented'");
  const holder = await t.session();
  await holder.query("BEGIN; SELECT FROM tidemark.tracking FOR UPDATE");
  const reconciled = reconcileAltered(t.db);
  const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'";
  await expect.poll(() => t.rows(waiting)).toHaveLength(1);
  await t.rows("UPDATE votes SET position = 'x'; ALTER TABLE votes ALTER position TYPE text USING upper(position)");
  await holder.query("COMMIT");
  await reconciled;
  await reconcileAltered(t.db);
  expect((await t.documents("public.votes:1")).at(-1)).toEqual({ id: 1, position: "X" });
});

test("a column that came later is served by no later track, untrack or rebuild, until it is named", async () => {
  const t = await startUnserved(VOTES, votes);
  const fields = async () => Object.keys((await t.documents("public.votes:1")).at(-1)).sort();
  await t.rows("ALTER TABLE votes ADD password_hash text DEFAULT 'invented'");
  await track(t.db, [{ table: "votes" }]);
  await untrack(t.db, "votes");
  await t.rows("ALTER TABLE votes RENAME hash TO digest");
  await track(t.db, [{ table: "votes" }]);
  await t.rows(`CREATE TABLE fresh (LIKE votes INCLUDING ALL, token text); INSERT INTO fresh SELECT *, 'invented' FROM votes;
    DROP TABLE votes; ALTER TABLE fresh RENAME TO votes`);
  await track(t.db, [{ table: "votes" }]);
  expect(await fields()).toEqual(["id", "position"]);
  expect(await t.documents("public.votes:1")).toHaveLength(1);
  await t.rows("ALTER TABLE votes DROP id, ADD code serial PRIMARY KEY");
  await expect(track(t.db, [{ table: "votes" }])).rejects.toThrow("Confirm it with --key");
  await track(t.db, [{ table: "votes", key: ["code"], serve: ["token"] }]);
  expect(await fields()).toEqual(["code", "position", "token"]);
});

test("ignoring a column hides it under its former names, in waiting notes, and once it is dropped", async () => {
  const t = await startUnserved(VOTES, "votes");
  await t.rows("ALTER TABLE votes RENAME hash TO digest");
  await track(t.db, [{ table: "votes" }]);
  await t.rows("UPDATE votes SET digest = 'waiting'; ALTER TABLE votes DROP position");
  for (let run = 0; run < 2; run++) await track(t.db, [{ table: "votes", ignore: ["digest", "position"] }]);
  expect(new Set((await t.documents("public.votes:1")).flatMap(Object.keys))).toEqual(new Set(["id"]));
});

test("a table with row-level security is public only with --every-row, whichever comes first", async () => {
  const t = await startTracking(VOTES, open);
  const served = async () => (await t.query(`{ row(id: "public.votes:1") { version } }`)).row;
  const makePublic = (everyRow?: boolean) => track(t.db, [{ ...open, everyRow }], { includingHistory: true });
  await t.sql("ALTER TABLE votes ENABLE ROW LEVEL SECURITY");
  expect(await reconcileAltered(t.db)).toEqual([expect.stringContaining("was made private")]);
  expect([await served(), (await trackingStatus(t.db))[0]?.needsAttention]).toEqual([null, true]);
  await expect(makePublic()).rejects.toThrow("--every-row");
  await makePublic(true);
  await t.track("votes");
  expect([await reconcileAltered(t.db), await served()]).toEqual([[], { version: 1 }]);
});
