import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client/core";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";

let t: Tidemark;
beforeAll(async () => {
  // With no cache, every read shows as a query.
  t = await openTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  for (const n of [1, 2, 3, 4, 5]) {
    const fields = {
      titles: { en: `English ${n}`, nl: `Nederlands ${n}` },
      eligibility: { rules: [{ id: "age_max", value: n }] },
    };
    await t.import(Array.from({ length: 60 }, (_, index) => call(`c${index}`, fields)));
  }
  await t.import([call("n", { estimated_value: { amount: 9.5, currency: "EUR" }, related_ids: ["m"] })], {
    source: "tenders",
    subject: "notice",
  });
  const linked = Array.from({ length: 60 }, (_, index) =>
    call(`l${index}`, { related_ids: [`l${index + 1}`], application_window: { closes_at: "2099-01-01" } }),
  );
  await t.import(linked, { source: "linked", subject: "notice" });
  await t.server.node.stop();
});
afterAll(() => t.close());

const subsidy = async (fields: string) => (await t.query(`{ subsidy(id: "test:c0") { ${fields} } }`)).subsidy;

test("versions page newest first, in both directions", async () => {
  const page = async (args: string) => {
    const { versions } = await subsidy(
      `versions(${args}) { totalCount nodes { version } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } }`,
    );
    return { ...versions.pageInfo, total: versions.totalCount, numbers: versions.nodes.map(({ version }) => version) };
  };
  const newest = await page("first: 2");
  expect(newest).toMatchObject({ numbers: [5, 4], total: 5, hasNextPage: true, hasPreviousPage: false });
  expect(await page(`after: "${newest.endCursor}"`)).toMatchObject({
    numbers: [3, 2, 1],
    hasNextPage: false,
    hasPreviousPage: true,
  });
  const oldest = await page("last: 2");
  expect(oldest).toMatchObject({ numbers: [2, 1], hasNextPage: false, hasPreviousPage: true });
  expect(await page(`last: 9, before: "${oldest.startCursor}"`)).toMatchObject({
    numbers: [5, 4, 3],
    hasPreviousPage: false,
  });
  expect(
    await t.failure(`{ subsidy(id: "test:c1") { versions(after: "${newest.endCursor}") { totalCount } } }`),
  ).toMatchObject({
    code: "INVALID_CURSOR",
  });
});

test("atVersion and diff take any versions", async () => {
  expect(
    await subsidy(
      "two: atVersion(version: 2) { title } nine: atVersion(version: 9) { title } diff(from: 4, to: 1) { field after }",
    ),
  ).toEqual({
    two: { title: "English 2" },
    nine: null,
    diff: [
      { field: "eligibility.rules[age_max]", after: { id: "age_max", value: 1 } },
      { field: "titles.en", after: "English 1" },
      { field: "titles.nl", after: "Nederlands 1" },
    ],
  });
  expect((await t.failure(`{ subsidy(id: "test:c0") { diff(from: 0, to: 1) { field } } }`)).message).toContain(
    "versions 1 to 5",
  );
});

test("a title comes in the language asked for, else in one that exists", async () => {
  expect(
    await subsidy(`a: title(language: "nl-BE") b: title(language: "fr") c: title(language: "constructor")`),
  ).toEqual({
    a: "Nederlands 5",
    b: "English 5",
    c: "English 5",
  });
});

test("node finds records, versions and events by their ids", async () => {
  const ids = [
    "test:c0",
    "tenders:n",
    (await subsidy("atVersion(version: 2) { id }")).atVersion.id,
    (await t.feed("id"))[0].id,
  ];
  const { nodes } = await t.query("query ($ids: [ID!]!) { nodes(ids: $ids) { __typename id } }", {
    ids: [...ids, "test:none", "change/99999", "version/9/test:c0", ""],
  });
  expect(nodes).toEqual([
    ...["Subsidy", "Notice", "SubsidyVersion", "Change"].map((__typename, index) => ({ __typename, id: ids[index] })),
    ...Array(4).fill(null),
  ]);
  expect(
    await t.query(
      `{ subsidy(id: "tenders:n") { id } notice(id: "tenders:n") { estimatedValue { amount } relatedIds source { subject } } }`,
    ),
  ).toEqual({
    subsidy: null,
    notice: { estimatedValue: { amount: 9.5 }, relatedIds: ["tenders:m"], source: { subject: "notice" } },
  });
});

test("in a default Apollo cache, a record and its versions each keep their own values", async () => {
  const apollo = new ApolloClient({ link: new HttpLink({ uri: t.url }), cache: new InMemoryCache() });
  const fields = "id title eligibility { rules { key value } }";
  const query = gql(`{ subsidy(id: "test:c0") { ${fields} versions(first: 3) { nodes { ${fields} } } } }`);
  await apollo.query({ query });
  const { subsidy: cached } = apollo.readQuery<any>({ query });
  expect(
    [cached, ...cached.versions.nodes].map(({ title, eligibility }) => [title, eligibility.rules[0].value]),
  ).toEqual([5, 5, 4, 3].map((n) => [`English ${n}`, n]));
});

test.each([
  `subsidies(first: $n) { nodes { source { id recordCount } asOf(at: $at) { title } versions(first: 3) { nodes { validTo changes { field } } } } }`,
  `changes(last: $n, since: $at) { nodes { record { version } } }`,
  `catalogueAsOf(subject: "subsidy", first: $n, at: $at) { nodes { record { version } } }`,
  `notices(first: $n, filter: { closesAfter: $at }) { nodes { related { kind notice { title } } } }`,
  `changes(last: $n, since: $at) { nodes { snapshot { validTo changes { field } } } }`,
  `sync(subject: "subsidy", first: $n, updatedSince: $at) { nodes { ... on Version { validTo changes { field } } } }`,
  `catalogueAsOf(subject: "subsidy", first: $n, at: $at) { nodes { validTo changes { field } } }`,
])("the queries of a page do not grow with its size: %s", async (field) => {
  const at = (await subsidy("atVersion(version: 3) { validFrom }")).atVersion.validFrom;
  const queriesFor = async (n: number) => {
    const spy = vi.spyOn((await import("pg")).default.Client.prototype, "query");
    await t.query(`query ($n: Int, $at: DateTime!) { ${field} }`, { n, at });
    const count = spy.mock.calls.filter(([query]) => /SELECT/.test((query as any).text ?? query)).length;
    spy.mockRestore();
    return count;
  };
  // A statement of the server's background work may fall into one count.
  await eventually(async () => {
    const few = await queriesFor(3);
    expect(few).toBeGreaterThan(1);
    expect(await queriesFor(50)).toBe(few);
  });
});
