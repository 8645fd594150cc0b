import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { ReadStateTracker } from "../../src/feed/state/tracker.ts";
import { takeInInbox } from "../../src/history/inbox.ts";
import { readSettings } from "../../src/settings.ts";
import { finishComparison } from "../../src/tracking/compare.ts";
import { reconcileAltered } from "../../src/tracking/reconcile.ts";
import { trackingStatus } from "../../src/tracking/status.ts";
import { track } from "../../src/tracking/track.ts";
import { createTestDatabase, hasPostgres, pgBin } from "../support/postgres.ts";
import { datedVotes, startUnserved, VOTES, votes } from "./tracked.ts";

const positions = (documents: any[]) => documents.map((document) => document?.position ?? null);

test("track adds no column and changes no value, and the application's dates are content", async () => {
  const t = await startUnserved(
    `CREATE TABLE t (id int PRIMARY KEY, "by" text, created_at timestamptz, updated_at timestamptz(0)); CREATE TABLE bare (id int PRIMARY KEY)`,
    "t",
    "bare",
  );
  await t.rows(
    `INSERT INTO t VALUES (1, 'a', '2019-01-01Z', '2019-01-02Z'); INSERT INTO bare SELECT * FROM generate_series(1, 1)`,
  );
  await t.rows(`UPDATE t SET "by" = 'b'`);
  await t.rows("UPDATE t SET updated_at = '2019-01-03Z'");
  expect(await t.rows("TABLE bare")).toEqual([{ id: 1 }]);
  const last = { id: 1, by: "b", created_at: "2019-01-01T00:00:00.000Z", updated_at: "2019-01-03T00:00:00.000Z" };
  expect(await t.rows("TABLE t")).toEqual([last]);
  expect(await t.documents("public.t:1")).toMatchObject([{ by: "a" }, { by: "b" }, last]);
});

test("a read has a version for every write that has committed, with no publisher running", async () => {
  const t = await startUnserved(VOTES, votes);
  const readStates = new ReadStateTracker(t.db, 1_000_000, t.db.control);
  for (const position of ["a", "b", "c"]) {
    await t.rows("UPDATE votes SET position = $1 WHERE id = 1", [position]);
    const { versions } = await readStates.fresh();
    expect((await versions.last("public.votes:1"))?.document).toEqual({ id: 1, position });
  }
});

test("the versions of a transaction carry its id, actor and reason, across tables and for removals", async () => {
  const t = await startUnserved(
    `${VOTES} CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)`,
    votes,
    "other",
  );
  const writer = await t.session();
  await writer.query(`BEGIN; SET LOCAL tidemark.actor = 'ada'; SET LOCAL tidemark.reason = 'tidying'; TRUNCATE other;
    SAVEPOINT s; DELETE FROM votes WHERE id = 2; RELEASE s; UPDATE votes SET position = 'x'; UPDATE votes SET position = 'y'`);
  const { id } = (await writer.query("SELECT tidemark.transaction_id() AS id")).rows[0];
  await writer.query("COMMIT");
  await t.rows("UPDATE votes SET position = 'z'");
  await takeInInbox(t.db);
  const [{ role }] = await t.rows("SELECT session_user AS role");
  const own = { actor: "ada", reason: "tidying", is_own: true };
  expect(
    await t.rows(
      `SELECT record_id, removal, actor, reason, tidemark.transaction_id(xact, recorded_at) = $1 AS is_own
       FROM tidemark.version WHERE version > 1 ORDER BY record_id, version`,
      [id],
    ),
  ).toEqual([
    { record_id: "public.other:1", removal: "deleted", ...own },
    { record_id: "public.votes:1", removal: null, ...own },
    { record_id: "public.votes:1", removal: null, actor: role, reason: null, is_own: false },
    { record_id: "public.votes:2", removal: "deleted", ...own },
  ]);
});

test.skipIf(!hasPostgres)(
  "a row's versions follow the order of commits, whichever transaction began first",
  async () => {
    const t = await startUnserved(VOTES, votes);
    const older = await t.session();
    await older.query("BEGIN; UPDATE votes SET position = 'early' WHERE id = 2");
    await t.rows("UPDATE votes SET position = 'a' WHERE id = 1");
    await takeInInbox(t.db);
    await t.rows("UPDATE votes SET position = 'b' WHERE id = 1");
    await older.query("UPDATE votes SET position = 'c' WHERE id = 1; COMMIT");
    await t.rows("DELETE FROM votes WHERE id = 1");
    expect(positions(await t.documents("public.votes:1"))).toEqual(["for", "a", "b", "c", null]);
    expect(positions(await t.documents("public.votes:2"))).toEqual(["against", "early"]);
    const times = await t.rows(
      "SELECT valid_from FROM tidemark.version WHERE record_id = 'public.votes:1' ORDER BY version",
    );
    expect(times.map(({ valid_from }) => valid_from)).toEqual(
      [...new Set(times.map(({ valid_from }) => valid_from))].sort(),
    );
  },
);

test("a function that writes a row again inside the statement that wrote it has the last word", async () => {
  const t = await startUnserved(
    `${VOTES} CREATE FUNCTION overrule(int) RETURNS int LANGUAGE sql AS 'UPDATE votes SET position = ''inner'' WHERE id = $1 RETURNING id'`,
    votes,
  );
  await t.rows(
    "WITH done AS (UPDATE votes SET position = 'outer' WHERE id = 1 RETURNING id) SELECT overrule(id) FROM done",
  );
  expect(positions(await t.documents("public.votes:1"))).toEqual(["for", "inner"]);
});

test.each([
  "CLUSTER votes USING votes_pkey",
  "ALTER TABLE votes ADD noise float DEFAULT random(); DELETE FROM votes WHERE id = 1",
  "TRUNCATE votes; INSERT INTO votes VALUES (2, 'brief'), (1, 'brief'), (3, 'brief')",
])("rows that are loaded again after a TRUNCATE in place stay: %s", async (rewrite) => {
  const t = await startUnserved(VOTES, votes);
  await t.rows(`${rewrite}; TRUNCATE votes; INSERT INTO votes VALUES (1, 'again'), (2, 'against')`);
  expect(positions(await t.documents("public.votes:1"))).toEqual(["for", "again"]);
  expect(positions(await t.documents("public.votes:2"))).toEqual(["against"]);
  expect(await t.documents("public.votes:3")).toEqual([]);
});

test("values that are not served never rest in Tidemark's tables", async () => {
  const t = await startUnserved(
    `${VOTES} CREATE TABLE link (id int PRIMARY KEY REFERENCES votes, token text)`,
    datedVotes,
    { table: "link", ignore: ["token"], datesParent: ["id"] },
  );
  await t.rows("ALTER TABLE votes ADD later text; ALTER TABLE votes RENAME hash TO digest");
  await t.rows(`UPDATE votes SET position = 'shown', digest = 'SECRET', later = 'SECRET'; INSERT INTO link VALUES (1, 'SECRET');
    DELETE FROM votes WHERE id = 2`);
  const stored = async () =>
    JSON.stringify(
      await t.rows(
        "SELECT query_to_xml(format('SELECT whole::text FROM tidemark.%I whole', tablename), true, false, '') FROM pg_tables WHERE schemaname = 'tidemark'",
      ),
    );
  expect(await t.rows("SELECT FROM tidemark.inbox WHERE document ->> 'position' = 'shown'")).not.toEqual([]);
  expect(await stored()).not.toContain("SECRET");
});

test.skipIf(!hasPostgres)(
  "a writer whose snapshot is older than --ignore goes through, and notes nothing of it",
  async () => {
    const t = await startUnserved(VOTES, "votes");
    const writer = await t.session();
    await writer.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    await track(t.db, [votes]);
    await writer.query("UPDATE votes SET position = 'x', hash = 'SECRET' WHERE id = 1; COMMIT");
    expect(await t.rows("SELECT document FROM tidemark.inbox")).toEqual([{ document: { id: 1, position: "x" } }]);
  },
);

test("a write that cannot be noted goes through, is reported, and is made up for", async () => {
  const t = await startUnserved(
    `CREATE TYPE e AS ENUM ('a', 'b'); CREATE TABLE t (id int PRIMARY KEY, e e); INSERT INTO t VALUES (1, 'a');
     CREATE FUNCTION spell(e) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
       IF current_setting('test.fails', true) = 'on' THEN RAISE 'no spelling'; END IF; RETURN format('%s', $1); END $$;
     CREATE CAST (e AS text) WITH FUNCTION spell(e)`,
    "t",
  );
  await t.rows("SET LOCAL test.fails = on; UPDATE t SET e = 'b'");
  expect(await trackingStatus(t.db)).toMatchObject([
    { needsAttention: true, state: expect.stringContaining("no spelling") },
  ]);
  expect(await reconcileAltered(t.db)).toEqual([]);
  expect(await t.documents("public.t:1")).toMatchObject([{ e: "a" }, { e: "b" }]);
  expect(await trackingStatus(t.db)).toMatchObject([{ needsAttention: false }]);
});

test("notes that cannot be made into versions wait, and hold up no other table", async () => {
  const t = await startUnserved(`${VOTES} CREATE TABLE other (id int PRIMARY KEY)`, votes, "other");
  await t.rows("ALTER TABLE tidemark.version ADD CONSTRAINT refusing CHECK (document ->> 'position' <> 'bad')");
  await t.rows("UPDATE votes SET position = 'bad' WHERE id = 1; INSERT INTO other VALUES (1)");
  expect(await t.documents("public.other:1")).toEqual([{ id: 1 }]);
  await t.rows("UPDATE votes SET position = 'good' WHERE id = 1");
  expect(positions(await t.documents("public.votes:1"))).toEqual(["for"]);
  expect(await reconcileAltered(t.db)).toEqual([
    expect.stringMatching(/public.votes .*cannot be made into versions.*refusing/),
  ]);
  await t.rows("ALTER TABLE tidemark.version DROP CONSTRAINT refusing");
  expect(await reconcileAltered(t.db)).toEqual([]);
  expect(positions(await t.documents("public.votes:1"))).toEqual(["for", "bad", "good"]);
});

test.skipIf(!hasPostgres)("writers go on during a comparison, and it never undoes what they wrote", async () => {
  const t = await startUnserved(`${VOTES} INSERT INTO votes VALUES (3, 'for'), (4, 'for')`, votes);
  await t.rows(`ALTER TABLE votes DISABLE TRIGGER USER; UPDATE votes SET position = 'unseen'; INSERT INTO votes VALUES (5, 'unseen');
    ALTER TABLE votes ENABLE TRIGGER USER; SELECT tidemark.recompile(1, 'votes'), tidemark.begin_comparison(1)`);
  const [scanner, open] = [await t.session(), await t.session()];
  await scanner.query("BEGIN; SELECT tidemark.scan_table(1)");
  // Back to what history has, and the removal of a row that it never had: neither makes a version.
  await t.rows("UPDATE votes SET position = 'for' WHERE id = 1; DELETE FROM votes WHERE id = 5");
  await takeInInbox(t.db);
  await open.query("BEGIN; UPDATE votes SET position = 'later' WHERE id = 3");
  await scanner.query("COMMIT");
  expect(await finishComparison(t.db, 1)).toBe(3);
  await open.query("COMMIT");
  const histories = [];
  for (const id of [1, 2, 3, 5]) histories.push(positions(await t.documents(`public.votes:${id}`)));
  expect(histories).toEqual([["for"], ["against", "unseen"], ["for", "unseen", "later"], []]);
  expect(await trackingStatus(t.db, { verify: true })).toMatchObject([{ needsAttention: false }]);
});

test.skipIf(!hasPostgres)("while track waits for a long transaction, it lets other writers pass", async () => {
  const t = await startUnserved(VOTES);
  const long = await t.session();
  await long.query("BEGIN; UPDATE votes SET position = 'long' WHERE id = 1");
  const tracking = t.track(votes);
  await expect
    .poll(() => t.rows("SELECT FROM pg_locks WHERE relation = 'votes'::regclass AND NOT granted"))
    .toHaveLength(1);
  await t.rows("UPDATE votes SET position = 'passing' WHERE id = 2");
  await long.query("COMMIT");
  expect(await tracking).toMatchObject([{ versions: 2 }]);
});

test("a first track of several batches gives every row one version, all of one transaction", async () => {
  const t = await startUnserved(
    "CREATE TABLE t AS SELECT n AS id FROM generate_series(1, 9000) n; ALTER TABLE t ADD PRIMARY KEY (id)",
  );
  await t.rows("ALTER TABLE t ADD body text DEFAULT repeat('x', 500)");
  expect(await track(t.db, [{ table: "t" }])).toMatchObject([{ versions: 9000 }]);
  expect(
    await t.rows(
      "SELECT count(DISTINCT (xact, recorded_at)) AS ids, count(DISTINCT xmin::text) AS batches FROM tidemark.version",
    ),
  ).toEqual([{ ids: 1, batches: 3 }]);
});

test("a backlog too large for a short statement is taken in whole", async () => {
  const t = await startUnserved("CREATE TABLE t (id int PRIMARY KEY)", "t");
  await t.rows("INSERT INTO t SELECT generate_series(1, 21000)");
  expect(await t.rows("SELECT tidemark.try_inbox(10000000) AS outcome")).toEqual([{ outcome: "large" }]);
  await takeInInbox(t.db);
  expect(await t.rows("SELECT sum(cardinality(versions))::int AS queued FROM tidemark.pending")).toEqual([
    { queued: 21000 },
  ]);
});

test.skipIf(!hasPostgres)("notes in a dump come before the writes that follow its restore", async () => {
  const t = await startUnserved(VOTES, datedVotes);
  // Postgres refuses some triggers on a table with a generated column, but only when it creates them.
  await t.rows("ALTER TABLE votes ADD twice int GENERATED ALWAYS AS (id * 2) STORED");
  await t.rows("UPDATE votes SET position = 'dumped' WHERE id = 1");
  // As if from a server whose transaction ids and log were far ahead.
  await t.rows(`SET LOCAL tidemark.taking_in = on; UPDATE tidemark.inbox SET xact = '4000000000', position = 'FFFF/0', server = now() + '1 day';
    INSERT INTO tidemark.inbox_state VALUES (9, '3000000000', '{}', tidemark.inbox_stamp())`);
  const copy = await createTestDatabase();
  onTestFinished(copy.drop);
  execFileSync(pgBin("psql"), ["-v", "ON_ERROR_STOP=1", copy.url!], {
    input: execFileSync(pgBin("pg_dump"), [t.env.DATABASE_URL!]),
  });
  const db = await openDatabase(readSettings(copy.env));
  onTestFinished(() => db.close());
  await db.query("UPDATE votes SET position = 'restored' WHERE id = 1");
  await takeInInbox(db);
  const history = await db.query<any>(
    "SELECT document FROM tidemark.version WHERE record_id = 'public.votes:1' ORDER BY version",
  );
  expect(history.map(({ document }) => document.position)).toEqual(["for", "dumped", "restored"]);
});

test("a restored note is taken in by a transaction that happens to have its id", async () => {
  const t = await startUnserved(VOTES, votes);
  await t.rows("UPDATE votes SET position = 'dumped' WHERE id = 1");
  await t.rows("UPDATE votes SET position = 'restored' WHERE id = 1");
  await t.rows(`SET LOCAL tidemark.taking_in = on;
    UPDATE tidemark.inbox SET xact = pg_current_xact_id() WHERE document ->> 'position' = 'dumped'; SELECT tidemark.take_in_inbox()`);
  expect(positions(await t.documents("public.votes:1"))).toEqual(["for", "dumped", "restored"]);
});

/** The buffers that a statement reads, in all that it calls. */
async function buffersOf(rows: (text: string) => Promise<any[]>, statement: string): Promise<number> {
  const [{ Plan }] = (await rows(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${statement}`))[0]["QUERY PLAN"];
  return Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"];
}

test.skipIf(!hasPostgres)("taking in costs no more over time beside an idle transaction", async () => {
  const t = await startUnserved(VOTES, votes);
  await (await t.session()).query(
    "BEGIN ISOLATION LEVEL REPEATABLE READ; UPDATE votes SET position = 'held' WHERE id = 2",
  );
  const writer = await t.session();
  const rows = async (text: string) => (await writer.query(text)).rows;
  async function costAfter(writes: number) {
    await rows(`DO $$ BEGIN FOR n IN 1..${writes} LOOP
      INSERT INTO votes SELECT max(id) + 1 FROM votes; COMMIT; PERFORM tidemark.take_in_inbox(); COMMIT; END LOOP; END $$`);
    await rows("INSERT INTO votes SELECT max(id) + 1 FROM votes");
    return buffersOf(rows, "SELECT tidemark.take_in_inbox(), tidemark.has_notes()");
  }
  const [early, late] = [await costAfter(500), await costAfter(1_500)];
  expect(late).toBeLessThan(early * 1.25);
});

test.skipIf(!hasPostgres)(
  "SERIALIZABLE writers that link the same parents in opposite orders do not deadlock",
  async () => {
    const t = await startUnserved(
      `CREATE TABLE bills (id int PRIMARY KEY); INSERT INTO bills VALUES (1), (2);
     CREATE TABLE backers (bill int REFERENCES bills, name text, PRIMARY KEY (bill, name))`,
      "bills",
      { table: "backers", datesParent: ["bill"] },
    );
    const writers = [await t.session(), await t.session()];
    for (const writer of writers)
      await writer.query("BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL lock_timeout = '1s'");
    for (const [index, bill] of [1, 2, 2, 1].entries())
      await writers[index % 2]!.query(`INSERT INTO backers VALUES (${bill}, '${index}')`);
    await writers[0]!.query("COMMIT");
    // Both date the same parents, which is a conflict that a retry settles, and no deadlock.
    await expect(writers[1]!.query("COMMIT")).rejects.toMatchObject({ code: "40001" });
    expect(await t.rows("SELECT FROM bills WHERE updated_at > created_at")).toHaveLength(2);
  },
);

test("links go on dating their parents when the key changes its type", async () => {
  const t = await startUnserved(
    "CREATE TABLE bills (id int PRIMARY KEY); CREATE TABLE backers (name text PRIMARY KEY, bill int REFERENCES bills); INSERT INTO bills VALUES (1), (2); INSERT INTO backers VALUES ('a', 1)",
    "bills",
    { table: "backers", datesParent: ["bill"] },
  );
  await t.rows(`ALTER TABLE backers DROP CONSTRAINT backers_bill_fkey, ALTER bill TYPE uuid USING md5(bill::text)::uuid;
    ALTER TABLE bills ALTER id TYPE uuid USING md5(id::text)::uuid; ALTER TABLE backers ADD FOREIGN KEY (bill) REFERENCES bills`);
  await t.rows("SELECT pg_sleep(0.003)");
  await t.rows("UPDATE backers SET bill = md5('2')::uuid");
  expect(await t.rows("SELECT FROM bills WHERE updated_at > created_at")).toHaveLength(2);
});

test("with dates, a row that moves to another partition keeps created_at", async () => {
  const t = await startUnserved(
    `CREATE TABLE t (id int PRIMARY KEY, created_at timestamptz) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
     CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, '2019-01-01Z')`,
    { table: "t", dates: true },
  );
  expect(await t.rows("UPDATE t SET id = 2 RETURNING created_at")).toEqual([
    { created_at: "2019-01-01T00:00:00.000Z" },
  ]);
});
