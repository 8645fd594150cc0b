import { expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.ts";
import { datedVotes, startTracking, VOTES } from "./tracked.ts";

const DATES = "SELECT id, created_at, updated_at FROM votes ORDER BY id";

test("existing rows get version 1, and tracking again changes nothing", async () => {
  const t = await startTracking(VOTES, datedVotes);
  expect(await t.versions("public.votes:1")).toEqual([
    { version: 1, removal: null, cause: "tracking_started", document: { id: 1, position: "for" } },
  ]);
  const before = await t.sql(DATES);
  expect(before[0].updated_at).toBe(await t.value("SELECT min(valid_from) FROM tidemark.version"));
  expect(await t.eventsOf(() => t.track(datedVotes, "votes"))).toEqual([]);
  expect(await t.sql(DATES)).toEqual(before);
});

test.each([
  ["an identical rewrite", "UPDATE votes SET position = position"],
  ["an ignored column", "UPDATE votes SET hash = 'new'"],
  ["dates set by the writer", "UPDATE votes SET updated_at = now(), created_at = '2001-01-01'"],
  ["an upsert", "INSERT INTO votes VALUES (1, 'for') ON CONFLICT (id) DO UPDATE SET position = excluded.position"],
  ["a reload after TRUNCATE", "TRUNCATE votes; INSERT INTO votes VALUES (1, 'for'), (2, 'against')"],
  ["deleting all and inserting it again", "DELETE FROM votes; INSERT INTO votes VALUES (1, 'for'), (2, 'against')"],
])("%s moves no date and makes no version", async (_name, write) => {
  const t = await startTracking(VOTES, datedVotes);
  const before = await t.sql(DATES);
  expect(await t.eventsOf(write)).toEqual([]);
  expect(await t.sql(DATES)).toEqual(before);
  expect(await t.versions("public.votes:1")).toHaveLength(1);
});

test("a change is dated at its transaction's start, whatever the writer says", async () => {
  const t = await startTracking(VOTES, datedVotes);
  const [first, second] = await t.sql(DATES);
  await t.sql("SELECT pg_sleep(0.003)");
  const [{ now }] = await t.sql(`WITH
    changed AS (UPDATE votes SET position = 'abstains', updated_at = '1999-01-01' WHERE id = 1),
    added AS (INSERT INTO votes VALUES (3, 'for', 'c', '1999-01-01', '2999-01-01')) SELECT now()`);
  expect(await t.sql(DATES)).toEqual([
    { ...first, updated_at: now },
    second,
    { id: 3, created_at: now, updated_at: now },
  ]);
});

test("a loader that turns ordinary triggers off is tracked too", async () => {
  const t = await startTracking(VOTES, datedVotes);
  const load = "SET LOCAL session_replication_role = replica; UPDATE votes SET position = 'x' WHERE id = 1";
  expect(await t.eventsOf(load)).toEqual(["updated public.votes:1"]);
});

test("a row that comes back changed in the same transaction keeps only created_at", async () => {
  const t = await startTracking(VOTES, datedVotes);
  const [before] = await t.sql(DATES);
  expect(await t.eventsOf("DELETE FROM votes; INSERT INTO votes VALUES (1, 'abstains')")).toEqual([
    "removed public.votes:2",
    "updated public.votes:1",
  ]);
  const [after] = await t.sql(DATES);
  expect([after.created_at, after.updated_at > before.updated_at]).toEqual([before.created_at, true]);
});

test.skipIf(!hasPostgres)("an older transaction that writes last still moves updated_at forward", async () => {
  const t = await startTracking(VOTES, datedVotes);
  const older = await t.session();
  await older.query("BEGIN; SELECT pg_sleep(0.01)");
  const [newer] = await t.sql("UPDATE votes SET position = 'b' WHERE id = 1 RETURNING updated_at");
  await older.query("UPDATE votes SET position = 'a' WHERE id = 1; COMMIT");
  expect((await t.sql(DATES))[0].updated_at > newer.updated_at).toBe(true);
  expect((await t.documents("public.votes:1")).map(({ position }) => position)).toEqual(["for", "b", "a"]);
});

test("existing date columns keep their type and values, hold UTC, and round up", async () => {
  const t = await startTracking(
    `CREATE TABLE t (id int PRIMARY KEY, n int, "createdAt" timestamp(3), "updatedAt" timestamp(0));
     INSERT INTO t VALUES (1, 1, '2020-01-01', '2021-01-01')`,
    { table: "t", dates: true },
  );
  expect(await t.value("SELECT t::text FROM t")).toBe('(1,1,"2020-01-01 00:00:00","2021-01-01 00:00:00")');
  await t.sql("SET LOCAL TimeZone = 'Asia/Tokyo'; UPDATE t SET n = 2");
  const lateBy = await t.value(`SELECT date_part('epoch', "updatedAt" AT TIME ZONE 'UTC' - valid_from)
    FROM t, tidemark.version WHERE version = 2`);
  expect(lateBy).toBeGreaterThanOrEqual(0);
  expect(lateBy).toBeLessThan(1);
});

const LINKED = `CREATE TABLE "A" (id int PRIMARY KEY); CREATE TABLE "B" (id text PRIMARY KEY);
  CREATE TABLE "_AToB" ("A" int NOT NULL REFERENCES "A" ON DELETE CASCADE ON UPDATE CASCADE,
    "B" text NOT NULL REFERENCES "B" ON DELETE CASCADE);
  CREATE UNIQUE INDEX ON "_AToB" ("A", "B");
  INSERT INTO "A" VALUES (1), (2), (3); INSERT INTO "B" VALUES ('x'), ('y'); INSERT INTO "_AToB" VALUES (1, 'x')`;

test.each([
  [`INSERT INTO "_AToB" VALUES (2, 'y')`, ["2", "y"], ['created public._AToB:["2","y"]']],
  [`DELETE FROM "_AToB"`, ["1", "x"], ['removed public._AToB:["1","x"]']],
  [`UPDATE "_AToB" SET "A" = 3`, ["1", "3", "x"], ['created public._AToB:["3","x"]', 'removed public._AToB:["1","x"]']],
  [`DELETE FROM "A" WHERE id = 1`, ["x"], ["removed public.A:1", 'removed public._AToB:["1","x"]']],
  [`DELETE FROM "_AToB"; INSERT INTO "_AToB" VALUES (1, 'x')`, [], []],
  [`UPDATE "_AToB" SET "A" = "A"`, [], []],
  [
    `ALTER TABLE "A" RENAME id TO n; ALTER TABLE "A" RENAME n TO id; ALTER TABLE "_AToB" RENAME "A" TO a;
    INSERT INTO "_AToB" VALUES (3, 'x')`,
    ["3", "x"],
    ['created public._AToB:["3","x"]'],
  ],
])("a link table dates its parents: %s", async (write, dated, events) => {
  const t = await startTracking(LINKED, { table: "_AToB", datesParent: ["A", "B"] }, "A", '"B"');
  expect(await t.eventsOf(write)).toEqual(events);
  const moved = await t.sql(`SELECT id::text FROM "A" WHERE updated_at > created_at
    UNION SELECT id FROM "B" WHERE updated_at > created_at ORDER BY 1`);
  expect(moved.map(({ id }) => id)).toEqual(dated);
  expect(await t.value(`SELECT count(*) FROM information_schema.columns WHERE table_name = '_AToB'`)).toBe(2);
});

test("dating a parent runs its own triggers with their usual search path", async () => {
  const t = await startTracking(
    `${LINKED}; CREATE TABLE log (id int);
     CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.id); RETURN NULL; END';
     CREATE TRIGGER note AFTER UPDATE ON "A" FOR EACH ROW EXECUTE FUNCTION note()`,
    "A",
    { table: "_AToB", datesParent: ["A"] },
  );
  await t.eventsOf(`INSERT INTO "_AToB" VALUES (2, 'y')`);
  expect(await t.sql("TABLE log")).toEqual([{ id: 2 }]);
});

test.skipIf(!hasPostgres).each(["backers", "critics"])(
  "commits that link the same parents in opposite orders, last through %s, do not deadlock",
  async (links) => {
    const t = await startTracking(
      `CREATE TABLE bills (id int PRIMARY KEY); INSERT INTO bills VALUES (1), (2), (3);
     CREATE TABLE backers (bill int REFERENCES bills, name text, PRIMARY KEY (bill, name));
     CREATE TABLE critics (bill int REFERENCES bills, name text, PRIMARY KEY (bill, name));
     CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.2); RETURN NULL; END';
     CREATE TRIGGER linger AFTER UPDATE ON bills EXECUTE FUNCTION linger()`,
      "bills",
      { table: "backers", datesParent: ["bill"] },
      { table: "critics", datesParent: ["bill"] },
    );
    const [one, other] = [await t.session(), await t.session()];
    await one.query(`BEGIN; INSERT INTO backers VALUES (1, 'a'); INSERT INTO ${links} VALUES (2, 'a')`);
    await other.query(`BEGIN; INSERT INTO backers VALUES (2, 'b'); INSERT INTO ${links} VALUES (1, 'b')`);
    await t.sql("INSERT INTO backers VALUES (3, 'c')");
    const third = "SELECT updated_at FROM bills WHERE id = 3";
    const before = await t.value(third);
    await Promise.all([one.query("COMMIT"), other.query("COMMIT")]);
    expect(await t.value("SELECT count(*) FROM bills WHERE updated_at > created_at")).toBe(3);
    expect(await t.value(third)).toEqual(before);
  },
);

test.each(["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])(
  "under %s, each statement's links date their parents",
  async (level) => {
    const t = await startTracking(
      `CREATE TABLE bills (id int PRIMARY KEY); INSERT INTO bills VALUES (1), (2), (3), (4);
     CREATE TABLE backers (bill int PRIMARY KEY REFERENCES bills)`,
      "bills",
      { table: "backers", datesParent: ["bill"] },
    );
    await t.sql(`BEGIN ISOLATION LEVEL ${level}; INSERT INTO backers VALUES (1); INSERT INTO backers VALUES (2);
    SET CONSTRAINTS ALL IMMEDIATE; INSERT INTO backers VALUES (3); COMMIT`);
    expect(await t.value("SELECT array_agg(id ORDER BY id) FROM bills WHERE updated_at > created_at")).toEqual([
      1, 2, 3,
    ]);
  },
);
