import { expect, test } from "vitest";
import { openTestDatabase } from "../support/database.ts";
import { hasPostgres } from "../support/postgres.ts";
import { eventually, startTidemark } from "../support/tidemark.ts";

const WHO = "SELECT $1::int AS n, pg_backend_pid() AS pid";
const SLEEP = "SELECT pg_sleep($1)";
const SLEEPING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";

const outcomes = async (answers: Promise<unknown>[]) =>
  (await Promise.allSettled(answers)).map((outcome) => (outcome.status === "fulfilled" ? "rows" : outcome.reason.code));

test.skipIf(!hasPostgres)("short look-ups of one turn share connections, and each gets its own rows", async () => {
  const reader = (await startTidemark()).db.within(undefined);
  const numbers = Array.from({ length: 40 }, (_, n) => n);
  const rows = (await Promise.all(numbers.map((n) => reader.shortLookup<any>(WHO, [n])))).flat();
  expect(rows.map(({ n }) => n)).toEqual(numbers);
  expect(new Set(rows.map(({ pid }) => pid)).size).toBeLessThanOrEqual(3);
});

test("one that Postgres refuses leaves the others alone", async () => {
  const reader = (await startTidemark()).db.within(undefined);
  const answers = [1, "one", 2, 1e12, 3].map((n) => reader.shortLookup(WHO, [n]));
  expect(await outcomes(answers)).toEqual(["rows", "22P02", "rows", "22003", "rows"]);
});

test.skipIf(!hasPostgres)("one that is cancelled ends those behind it, in Postgres too", async () => {
  const { db } = await startTidemark();
  const reader = db.within(undefined, 500);
  const answers = [0, 600, 600, 600, 600, 0].map((seconds) => reader.shortLookup(SLEEP, [seconds]));
  expect(await outcomes(answers)).toEqual(["rows", ...Array(5).fill("57014")]);
  await eventually(async () => expect(await db.query(SLEEPING)).toEqual([]));
  expect(await reader.shortLookup(WHO, [1])).toMatchObject([{ n: 1 }]);
});

test.skipIf(!hasPostgres)("a connection that ends or stays silent fails all that wait on it", async () => {
  const { db } = await startTidemark();
  const reader = db.within(undefined);
  const ended = outcomes([600, 0].map((seconds) => reader.shortLookup(SLEEP, [seconds])));
  await eventually(async () => expect(await db.query(SLEEPING)).toHaveLength(1));
  await db.query(`SELECT pg_terminate_backend(pid) FROM (${SLEEPING}) sleeping`);
  expect(await ended).toEqual(["UNAVAILABLE", "UNAVAILABLE"]);

  const impatient = db.within(300);
  const silent = outcomes([600, 0].map((seconds) => impatient.shortLookup(SLEEP, [seconds])));
  expect(await silent).toEqual(["UNAVAILABLE", "UNAVAILABLE"]);
});

test("a statement that outlasts the pools meets an outage, and no internal error", async () => {
  const { db, close } = await openTestDatabase();
  const reader = db.readerOn(db);
  await close();
  const late = [
    reader.query(WHO, [1]),
    reader.lookup(WHO, [1]),
    reader.shortLookup(WHO, [1]),
    db.control.lookup(WHO, [1]),
  ];
  expect(await outcomes([...late, db.transaction(async () => {})])).toEqual(Array(5).fill("UNAVAILABLE"));
});

test.skipIf(!hasPostgres)("a connection holds a bounded number of prepared statements", async () => {
  const reader = (await startTidemark()).db.within(undefined);
  const held = [];
  for (let shape = 0; shape < 500; shape++) {
    const text = `SELECT count(*), ${shape} AS shape FROM pg_prepared_statements`;
    const [row] = await (shape % 2 ? reader.lookup<any>(text) : reader.shortLookup<any>(text));
    expect(row.shape).toBe(shape);
    held.push(row.count);
  }
  expect(Math.max(...held)).toBeGreaterThan(50);
  expect(Math.max(...held)).toBeLessThanOrEqual(150);
});
