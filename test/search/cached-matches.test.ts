import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { pruneEvents } from "../../src/feed/publish/prune.ts";
import { publishPending } from "../../src/feed/publish/publish.ts";
import { ReadStateTracker } from "../../src/feed/state/tracker.ts";
import { importListing } from "../../src/ingest/import.ts";
import { readSearchPage } from "../../src/search/page.ts";
import { openTestDatabase } from "../support/database.ts";
import { call, eventually } from "../support/tidemark.ts";

const RECORDS = 1_000;
// The last two sort one way in JavaScript and the other in Postgres.
const idOf = (n: number) => `test:${["a", "\uff5e", "🌊"][n % 3]}${n}`;
const day = (number: number) => new Date(Date.UTC(2090, 0, number)).toISOString();

async function openCatalogue() {
  const { db, close } = await openTestDatabase();
  onTestFinished(close);
  const documents = Array.from({ length: RECORDS }, (_, n) =>
    call(idOf(n), {
      regions: [n % 4 ? "south" : "north"],
      application_window: n % 13 ? { closes_at: day(n % 20) } : undefined,
      funding: n % 17 ? { amount_max: n % 9 } : undefined,
    }),
  );
  await importListing(db, { entries: [documents.map((document) => ({ document, place: "" }))] }, { source: "test" });

  const seen = { statements: 0, running: 0 };
  const counted = (method: "query" | "lookup" | "shortLookup") => (text: string, values?: unknown[]) => {
    seen.statements++;
    seen.running++;
    return db[method](text, values).finally(() => seen.running--);
  };
  const reader = { query: counted("query"), lookup: counted("lookup"), shortLookup: counted("shortLookup") } as any;
  return { db, seen, kept: new ReadStateTracker(reader, 100_000_000, db), afresh: new ReadStateTracker(db, 0) };
}

async function pages(readStates: ReadStateTracker, args: object) {
  const readState = await readStates.fresh();
  const first = await readSearchPage(readState, "subsidy", args);
  const after = first.keys.length ? first.cursorOf(null, first.keys.length - 1) : undefined;
  const second = await readSearchPage(readState, "subsidy", { ...args, after });
  return [first, second].map(({ keys, hasNextPage }) => [hasNextPage, ...keys.map((v) => v.recordId + v.version)]);
}

const set = (change: string) => `UPDATE tidemark.subsidy SET ${change} WHERE id = :id`;
const WRITES = [
  set(`application_window = '{"closes_at": "${day(0)}"}'`),
  set(`application_window = '{"closes_at": "${day(19)}"}'`),
  set("application_window = '{}'"),
  set("funding = jsonb_build_object('amount_max', :n % 11)"),
  set("regions = '{north}'"),
  set("regions = '{south}'"),
  set("status = 'cancelled'"),
  // A version with no event.
  set("provenance = jsonb_build_object('content_hash', clock_timestamp()::text)"),
  // No version at all, though the row moves in one order.
  `${set("issuer = 'undone'")}; ${set("issuer = NULL")}`,
  "DELETE FROM tidemark.subsidy WHERE id = :id",
  `INSERT INTO tidemark.subsidy (id, titles, regions) VALUES (:id || 'new', '{"en": "New"}', '{north}') ON CONFLICT DO NOTHING`,
];

const SEARCHES = (["CLOSES_SOONEST", "AMOUNT_DESC", "RECENTLY_UPDATED"] as const).flatMap((orderBy) =>
  // All the northern records are kept, and only the first of the others.
  [{ regions: ["north"], statuses: ["open"] }, {}].map((filter) => ({ orderBy, filter })),
);
const RANGES = {
  CLOSES_SOONEST: [
    {},
    { closesAfter: day(7) },
    { closesAfter: day(16) },
    { closesAfter: day(3), closesBefore: day(4) },
  ],
  AMOUNT_DESC: [{}, { amountAtLeast: 8 }, { amountAtLeast: 0 }],
  RECENTLY_UPDATED: [{}],
};

test("what a node remembers of lists and records is what a new node finds, after every kind of commit", async () => {
  const { db, seen, kept, afresh } = await openCatalogue();
  async function askOften() {
    for (const search of SEARCHES) {
      await Promise.all(Array.from({ length: 32 }, () => pages(kept, { ...search, first: 1 })));
      await eventually(() => expect(seen.running).toBe(0));
    }
  }
  async function compare(ids: string[]) {
    for (const { orderBy, filter } of SEARCHES) {
      for (const range of RANGES[orderBy]) {
        const args = { orderBy, filter: { ...filter, ...range }, first: 40 };
        expect(await pages(kept, args), JSON.stringify(args)).toEqual(await pages(afresh, args));
      }
    }
    const lastOf = async (readStates: ReadStateTracker) => {
      const { versions } = await readStates.fresh();
      return Promise.all(ids.map(async (id) => (await versions.last(id))?.version));
    };
    expect(await lastOf(kept)).toEqual(await lastOf(afresh));
  }
  const ids = Array.from({ length: 40 }, (_, n) => idOf(n));
  const write = fc.tuple(fc.constantFrom(...WRITES), fc.nat(ids.length - 1));
  const step = fc.record({ writes: fc.array(write, { minLength: 1, maxLength: 4 }), publishes: fc.boolean() });
  for (const { writes, publishes } of fc.sample(step, { seed: 7, numRuns: 40 })) {
    await askOften();
    for (const [text, n] of writes) await db.query(text.replaceAll(":id", `'${ids[n]}'`).replaceAll(":n", `${n}`));
    if (publishes) await publishPending(db);
    await compare(ids);
  }

  const everyRecord = "UPDATE tidemark.subsidy SET funding = jsonb_build_object('amount_max', length(id) + $1)";
  for (const afterwards of [async () => {}, () => publishPending(db)]) {
    await askOften();
    await db.query(everyRecord, [seen.statements]);
    await afterwards();
    await compare(ids);
  }
  await askOften();
  await db.query(set("regions = '{north}', issuer = 'pruned'").replace(":id", "$1"), [ids[1]]);
  await publishPending(db);
  expect(await pruneEvents(db, 0)).toBeGreaterThan(0);
  await compare(ids);
});

test("a list that is asked for often takes no statement, and one after a write", async () => {
  const { db, seen, kept } = await openCatalogue();
  const list = (closesAfter: string) =>
    pages(kept, { orderBy: "CLOSES_SOONEST", filter: { regions: ["north"], closesAfter }, first: 10 });
  for (let time = 0; time < 20; time++) await list(day(time));
  await eventually(() => expect(seen.running).toBe(0));

  const before = seen.statements;
  await list(day(5));
  expect(seen.statements - before).toBe(0);
  await db.query("UPDATE tidemark.subsidy SET issuer = 'Another' WHERE id = $1", [idOf(1)]);
  await Promise.all([list(day(5)), list(day(6))]);
  expect(seen.statements - before).toBe(1);
});
