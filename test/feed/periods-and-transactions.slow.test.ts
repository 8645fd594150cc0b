import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";

let t: Tidemark;
let all: { seq: number; transaction: string; occurredAt: string }[];

const month = (number: number) => `2020-0${number}-01T00:00:00.000Z`;
const calls = (count: number, issuer: string) => Array.from({ length: count }, (_, n) => call(`c${n}`, { issuer }));

beforeAll(async () => {
  t = await openTidemark();
  for (const [index, count] of [2, 250, 1, 2_100, 3].entries()) {
    await t.import(calls(count, `issuer ${index}`), { observedAt: month(index + 2) });
  }
  await t.import(calls(2, "late"), { source: "late", observedAt: month(1) });
  all = await t.admin.feed("seq transaction occurredAt");
});
afterAll(() => t.close());

async function seqsOf(args: string, size: number, backwards = false, api = t.admin) {
  const [count, side, more, end] = backwards
    ? ["last", "before", "hasPreviousPage", "startCursor"]
    : ["first", "after", "hasNextPage", "endCursor"];
  const pages: number[][] = [];
  for (let page = { more: true, cursor: null }; page.more; ) {
    const { changes } = await api.query(
      `query ($cursor: String) { changes(${args}, ${count}: ${size}, ${side}: $cursor) {
        nodes { seq } pageInfo { more: ${more} cursor: ${end} } } }`,
      { cursor: page.cursor },
    );
    pages.push(changes.nodes.map(({ seq }: any) => seq));
    page = changes.pageInfo;
  }
  return (backwards ? pages.reverse() : pages).flat();
}

const seqsWhere = (test: (event: (typeof all)[number]) => boolean) => all.filter(test).map(({ seq }) => seq);

test.each([[[0]], [[1]], [[2]], [[0, 2, 4]], [[1, 5]]])("transactions %j page both ways", async (indexes) => {
  const ids = [...new Set(all.map(({ transaction }) => transaction))].filter((_, index) => indexes.includes(index));
  expect(ids).toHaveLength(indexes.length);
  const expected = seqsWhere(({ transaction }) => ids.includes(transaction));
  for (const backwards of [false, true]) {
    expect(await seqsOf(`filter: { transactions: ${JSON.stringify(ids)} }`, 50, backwards)).toEqual(expected);
  }
});

test("a transaction with the same number from another time is another transaction", async () => {
  const id = all[0]?.transaction.replace(/^\d+/, "1500000000000");
  expect(await seqsOf(`filter: { transactions: ["${id}"] }`, 10)).toEqual([]);
});

test.each(["7421", "1-0", "1-99999999999999999999", ""])("%j is no transaction id", async (id) => {
  const { code, message } = await t.admin.failure(`{ changes(filter: { transactions: ["${id}"] }) { latestSeq } }`);
  expect([code, message]).toEqual(["INVALID_PARAMETER", expect.stringContaining("is not a transaction id")]);
});

test("until keeps what occurred before it, wherever that is in the feed", async () => {
  expect(await seqsOf(`until: "${month(3)}"`, 3)).toEqual(seqsWhere(({ occurredAt }) => occurredAt < month(3)));
  for (const [since, until] of [
    [month(3), month(5)],
    [month(6), month(7)],
  ] as const) {
    const expected = seqsWhere(({ occurredAt }) => since <= occurredAt && occurredAt < until);
    expect(await seqsOf(`since: "${since}", until: "${until}"`, 100, true)).toEqual(expected);
  }
  const { message } = await t.failure(`{ changes(since: "${month(2)}", until: "${month(1)}") { latestSeq } }`);
  expect(message).toContain("is before since");
});

test("until judges a stub by when its source was disabled", async () => {
  await t.admin.query('mutation { setSourceEnabled(id: "late", enabled: false) { id } }');
  const late = 'filter: { sources: ["late"] }';
  for (const backwards of [false, true]) {
    expect(await seqsOf(`${late}, until: "${month(2)}"`, 10, backwards, t)).toEqual([]);
    expect(await seqsOf(`${late}, until: "2999-01-01"`, 1, backwards, t)).toHaveLength(4);
  }
  expect(await seqsOf(`${late}, until: "${month(2)}"`, 10)).toHaveLength(2);
});

test("a subscriber to a transaction gets its events and no others", async () => {
  const session = await t.session();
  const [{ id }] = (await session.query("BEGIN; SELECT tidemark.transaction_id() AS id").then((all: any) => all[1]))
    .rows;
  await session.query("UPDATE tidemark.subsidy SET issuer = 'mine' WHERE id = 'test:c1'; COMMIT");
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'other' WHERE id = 'test:c2'");
  const seen = await t.admin.subscribe("subjectId", {
    after: undefined,
    since: month(1),
    filter: { transactions: [id] },
  });
  onTestFinished(seen.close);
  await eventually(() => expect(seen.events).toEqual([{ subjectId: "test:c1" }]));
});
