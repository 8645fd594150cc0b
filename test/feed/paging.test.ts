import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { EventStore } from "../../src/feed/read/event-store.ts";
import { call, openTidemark, startTidemark, type Tidemark } from "../support/tidemark.ts";

const PAGE = `query ($filter: ChangeFilter, $since: DateTime, $first: Int, $after: String, $last: Int, $before: String) {
  changes(filter: $filter, since: $since, first: $first, after: $after, last: $last, before: $before) {
    edges { cursor node { seq cursor } } latestSeq latestCursor pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }`;

let t: Tidemark;
const page = async (variables: object, on = t) => {
  const { changes } = await on.query(PAGE, variables);
  return { ...changes, ...changes.pageInfo, seqs: changes.edges.map(({ node }) => node.seq) };
};

beforeAll(async () => {
  t = await openTidemark();
  const ten = (fields: object) => Array.from({ length: 10 }, (_, n) => call(`c${n}`, n === 3 ? fields : {}));
  await t.import(ten({ regions: ["north"], topics: ["sea"] }), { observedAt: "2020-01-01T00:00:00.000Z" });
  await t.import(ten({ regions: ["south"], status: "closed", funding: { amount_max: 1 } }), {
    observedAt: "2022-01-01T00:00:00.000Z",
  });
  await t.import([call("n")], { source: "other", subject: "notice", observedAt: "2021-01-01T00:00:00.000Z" });
});
afterAll(() => t.close());

test("ten events of one transaction, read three at a time, are all ten", async () => {
  const seqs = (await t.feed("seq", { first: 3 })).map(({ seq }) => seq);
  expect(seqs).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
});

test("the feed pages backwards too", async () => {
  const end = await page({ last: 5 });
  expect(end).toMatchObject({ seqs: [8, 9, 10, 11, 12], hasPreviousPage: true, hasNextPage: false, latestSeq: 12 });
  const start = await page({ last: 9, before: end.startCursor });
  expect(start).toMatchObject({ seqs: [1, 2, 3, 4, 5, 6, 7], hasPreviousPage: false, hasNextPage: true });
  expect((await page({ after: start.edges[4].cursor, before: end.startCursor })).seqs).toEqual([6, 7]);
});

const FILTERS: [object, number[]][] = [
  [{ filter: { types: ["subsidy.funding_changed"] } }, [11]],
  [{ filter: { subjects: ["notice"] } }, [12]],
  [{ filter: { sources: ["other", "unborn"] } }, [12]],
  [{ filter: { subjectIds: ["test:c3"] } }, [4, 11]],
  [{ filter: { regions: ["north"] } }, [4, 11]],
  [{ filter: { regions: ["south"], topics: ["sea"] } }, [11]],
  [{ filter: { regions: ["north"], types: ["subsidy.created", "notice.created"] } }, [4]],
  [{ since: "2021-01-01" }, [11, 12]],
  [{ since: "2021-01-01T00:00:00.001Z" }, [11]],
];

test.each(FILTERS)("%j keeps the events %j", async (variables, seqs) => {
  expect((await page(variables)).seqs).toEqual(seqs);
});

test("since and after both apply", async () => {
  const { endCursor } = await page({ first: 11 });
  expect((await page({ since: "2021-01-01", after: endCursor })).seqs).toEqual([12]);
  expect((await page({ since: "2021-06-01", after: endCursor })).seqs).toEqual([]);
});

test("an empty page has a cursor, past what the filter refused", async () => {
  const none = await page({ filter: { regions: ["west"] } });
  expect(none).toMatchObject({ seqs: [], hasNextPage: false, endCursor: none.latestCursor });
  expect((await page({ first: 1, after: (await page({ first: 0 })).endCursor })).seqs).toEqual([1]);
});

test("an event has its type, categories, changes, summary and snapshot", async () => {
  const fields =
    "type categories cause occurredAt changes { field } summary { title { en } status regions sourceId } snapshot { version }";
  expect((await t.feed(fields))[10]).toEqual({
    type: "subsidy.status_changed",
    categories: ["subsidy.status_changed", "subsidy.funding_changed", "subsidy.updated"],
    cause: "import",
    occurredAt: "2022-01-01T00:00:00.000Z",
    changes: ["funding.amount_max", "regions", "status", "topics"].map((field) => ({ field })),
    summary: { title: { en: "Call c3" }, status: "CLOSED", regions: ["south"], sourceId: "test" },
    snapshot: { version: 2 },
  });
});

test.each([
  [{ after: "nonsense" }, "INVALID_CURSOR"],
  [{ after: "" }, "INVALID_CURSOR"],
  [{ before: "Zi4x" }, "INVALID_CURSOR"],
  [{ first: -1 }, "INVALID_PARAMETER"],
  [{ first: 1001 }, "INVALID_PARAMETER"],
  [{ first: 1, last: 1 }, "INVALID_PARAMETER"],
  [{ since: "2026-02-30" }, "INVALID_PARAMETER"],
  [{ filter: { types: ["created"] } }, "INVALID_PARAMETER"],
  [{ filter: { subjects: ["subsidies"] } }, "INVALID_PARAMETER"],
])("%j is %s", async (variables, code) => {
  expect(await t.failure(PAGE, variables)).toMatchObject({ code });
});

test("a bad date in a variable is told what a date looks like", async () => {
  expect((await t.failure(PAGE, { since: "2026-01-01T10:00" })).message).toContain("a time with its zone");
});

test("a cursor from another database, or ahead of the feed, is RESYNC_REQUIRED", async () => {
  const other = await startTidemark();
  const atStart = await other.latestCursor();
  await other.import([call("a")]);
  for (const after of [atStart, await other.latestCursor()]) {
    expect(await t.failure(PAGE, { after })).toMatchObject({ code: "RESYNC_REQUIRED" });
  }
  expect(await other.failure(PAGE, { after: await t.latestCursor() })).toMatchObject({ code: "RESYNC_REQUIRED" });
});

// Last, because it lengthens the feed until filters are answered by SQL.
test("filters keep the same events far from the end of the feed", async () => {
  const many = Array.from({ length: 2_500 }, (_, n) => call(`m${n}`));
  await t.import(many, { source: "many", observedAt: "2019-01-01T00:00:00.000Z" });
  for (const [variables, seqs] of FILTERS) {
    expect((await page(variables)).seqs).toEqual(seqs);
    expect((await page({ ...variables, last: 1 })).seqs).toEqual(seqs.slice(-1));
  }
});

test("a page of very large events ends early, and loads little more than it serves", async () => {
  const own = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  const withRule = (text: string) =>
    Array.from({ length: 250 }, (_, n) => call(`c${n}`, { eligibility: { rules: [{ id: "r", text }] } }));
  await own.import(withRule("a".repeat(90_000)));
  const after = await own.latestCursor();
  await own.import(withRule("b".repeat(90_000)));
  const loads = [vi.spyOn(EventStore.prototype, "getMany"), vi.spyOn(EventStore.prototype, "keysOf")];
  for (const filter of [undefined, { types: ["subsidy.eligibility_changed"] }]) {
    for (const load of loads) load.mockClear();
    const { seqs, hasNextPage } = await page({ first: 1000, after, filter }, own);
    expect([seqs.length, hasNextPage]).toEqual([88, true]);
    const loaded = loads.flatMap(({ mock }) => mock.calls.flatMap(([wanted]) => wanted)).length;
    expect(loaded).toBeGreaterThanOrEqual(88);
    expect(loaded).toBeLessThan(110);
    const all = await own.feed("seq", { first: 1000, after, filter });
    expect(all.map(({ seq }) => seq)).toEqual(Array.from({ length: 250 }, (_, n) => 251 + n));
  }
});

test("snapshots that several lists of a request select count once towards its limit", async () => {
  const own = await startTidemark();
  const eligibility = { rules: [{ id: "r", text: "x".repeat(990_000) }] };
  await own.import(Array.from({ length: 15 }, (_, n) => call(`c${n}`, { eligibility })));
  const names = ["a", "b", "c", "d", "e"];
  const lists = names.map((name) => `${name}: nodes { ${name}: snapshot { version } }`);
  expect((await own.query(`{ changes { ${lists.join(" ")} } }`)).changes).toEqual(
    Object.fromEntries(names.map((name) => [name, Array(15).fill({ [name]: { version: 1 } })])),
  );
});
