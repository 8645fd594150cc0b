import { getIntrospectionQuery } from "graphql";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serveCli } from "../support/cli.ts";
import { ADMIN_KEY, apiAt, call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { keyOn, openSocket, send } from "./callers.ts";

const admin = { authorization: `Bearer ${ADMIN_KEY}` };
const times = (count: number, text: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => text(i)).join(" ");
const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);

// The server is a process of its own, which dies if it passes a cap on its memory. Tests have a cap on their time.
let t: Tidemark;
let node: Awaited<ReturnType<typeof serveCli>>;
let url: string;
beforeAll(async () => {
  t = await openTidemark();
  await t.import(Array.from({ length: 1000 }, (_, index) => call(`${index}`)));
  node = await serveCli({ ...t.env, TIDEMARK_CACHE_MB: "32", NODE_OPTIONS: "--max-old-space-size=512" });
  url = node.url;
});
afterAll(async () => {
  expect(await node.stop()).toBe(0);
  await t.close();
  expect(node.output()).not.toContain("internal error");
});

/** The error of a request, which must be the same by HTTP and by WebSocket. */
async function errorOf(request: string | object, headers = {}) {
  const payload = typeof request === "string" ? { query: request } : request;
  const { error } = await send(url, payload, headers);
  expect((await (await openSocket(url, headers)).ask(payload)).error).toEqual(error);
  return error;
}

const spread = (fields: number) =>
  `{ ${times(100, (i) => `a${i}: viewer { ...F ${i < fields - 5000 ? "plan" : ""} }`)} } fragment F on Viewer { ${"plan ".repeat(49)} }`;

test.each<[string, number, (size: number) => string | object]>([
  ["characters", 200_000, (n) => "{ __typename }".padEnd(n)],
  ["tokens", 20_000, (n) => `{ changes(first: 0, filter: { regions: [${'"" '.repeat(n - 19)}] }) { latestSeq } }`],
  ["brackets", 64, (n) => `${"{ ... ".repeat(n - 1)}{ __typename ${"}".repeat(n)}`],
  [
    "nests at most 20 fields",
    20,
    (n) => `{ __type(name: "Query") { ${"ofType { ".repeat(n - 2)} name ${"}".repeat(n)}`,
  ],
  ["aliases", 100, (n) => `{ ${times(n, (i) => `a${i}: __typename`)} }`],
  ["A name", 100, (n) => `{ ${"a".repeat(n)}: __typename }`],
  ["5,000 fields", 5000, spread],
  ["same field", 50, (n) => `{ ${"__typename ".repeat(n)} }`],
  [
    "fragments",
    1000,
    (n) =>
      `{ ...F1 } ${times(n, (i) => `fragment F${i + 1} on Query { ${i + 1 < n ? `...F${i + 2}` : "__typename"} }`)}`,
  ],
  [
    // 10,000 + 1,000 × (10 + 1 + 88 × (10 + 1)) = 989,000
    "costs",
    89,
    (n) => ({
      query: "query ($n: Int) { subsidies(first: 1000) { nodes { versions(first: $n) { nodes { id } } } } }",
      variables: { n },
    }),
  ],
  [
    "10,000 values",
    10_000,
    (n) => ({
      query: "query ($f: ChangeFilter) { changes(filter: $f) { latestSeq } }",
      variables: { f: { subjectIds: Array(n).fill("a") } },
    }),
  ],
])("%s: %d passes, and one more is refused", async (what, most, request) => {
  expect(await errorOf(request(most))).toBeUndefined();
  expect(await errorOf(request(most + 1))).toEqual({ code: "TOO_COMPLEX", message: expect.stringContaining(what) });
});

test("a variable nests 64 levels, and a record 32 in 1 MB", async () => {
  const query = `mutation ($r: [JSON!]!) { importRecords(source: "deep", records: $r, dryRun: true) { created } }`;
  const importing = (fields: object) => errorOf({ query, variables: { r: [call("1", fields)] } }, admin);
  const deep = (depth: number) => ({ provenance: { fields: JSON.parse(nested(depth)) } });
  expect(await importing(deep(32))).toBeUndefined();
  for (const depth of [33, 61]) expect((await importing(deep(depth))).message).toContain("32 levels");
  expect(await importing(deep(62))).toMatchObject({ code: "TOO_COMPLEX" });
  expect(await importing({ issuer: "a".repeat(999_000) })).toBeUndefined();
  expect(await importing({ issuer: "a".repeat(1_000_000) })).toMatchObject({ code: "INVALID_PARAMETER" });
  const body = `{"query": ${JSON.stringify(query)}, "variables": {"r": ${nested(400_000)}}}`;
  expect((await send(url, body)).error.code).toBe("TOO_COMPLEX");
});

test.each([
  [1_000_000, {}],
  [16_000_000, admin],
])("a body or a message holds %d bytes", async (most, headers) => {
  const body = JSON.stringify({ query: "{ __typename }" });
  for (const sent of [headers, { ...headers, "transfer-encoding": "chunked" }]) {
    expect((await send(url, body.padEnd(most), sent)).status).toBe(200);
    expect(await send(url, body.padEnd(most + 1), sent)).toMatchObject({ status: 413, error: { code: "TOO_COMPLEX" } });
  }
  const { say, messages, closed } = await openSocket(url, headers);
  say(`{"type": "ping"}`.padEnd(most));
  await eventually(() => expect(messages.at(-1)).toEqual({ type: "pong" }));
  say(`{"type": "ping"}`.padEnd(most + 1));
  expect((await closed).code).toBe(1009);
});

test.each([
  [
    "doubling fragments",
    `{ ...F0 } ${times(40, (i) => `fragment F${i} on Query { ...F${i + 1} ...F${i + 1} }`)} fragment F40 on Query { __typename }`,
  ],
  ["one field thousands of times", `{ ${"viewer { plan } ".repeat(4000)} }`],
  [
    "the same, in an operation that does not run",
    { query: `query A { __typename } query B { ${"viewer { plan } ".repeat(4000)} }`, operationName: "A" },
  ],
  ["abstract types", `{ ${times(100, (i) => `a${i}: node(id: "a") { ... on Node { ${"id ".repeat(10)} } }`)} }`],
  ["digests", `{ sync(subject: "subsidy") { ${times(10, (i) => `a${i}: digest`)} } }`],
  [
    "introspection",
    `{ ${times(90, (i) => `a${i}: __schema { ...S }`)} } fragment S on __Schema { types { fields { type { fields { name description } } } } }`,
  ],
  [
    "a size in a default",
    "query ($n: Int = 1000) { subsidies(first: $n) { edges { node { versions(last: $n) { nodes { id } } } } } }",
  ],
  ["brackets", `{ node(id: ${nested(9000)}) { id } }`],
])("a bomb of %s is refused", async (_, request) => {
  expect((await errorOf(request)).code).toBe("TOO_COMPLEX");
});

const CONTENT = `title description titles { en nl fr de } status issuer regions topics url instrumentType
  applicationWindow { opensAt closesAt deadlines } funding { amountMin amountMax budgetTotal rateMax currency }
  eligibility { rules { key field operator value text } } provenance { firstSeenAt lastCheckedAt }`;
const VERSION = `id version validFrom validTo recordedAt cause contentHash document changes { field before after } ... on SubsidyContent { ${CONTENT} }`;

test.each([
  [
    "introspection",
    getIntrospectionQuery({
      specifiedByUrl: true,
      directiveIsRepeatable: true,
      schemaDescription: true,
      inputValueDeprecation: true,
      oneOf: true,
    }),
  ],
  [
    "a sync page",
    `{ sync(subject: "subsidy", first: 1000) { totalCount digest nodes { ... on Version { ${VERSION} } } } }`,
  ],
  [
    "100 histories",
    `{ subsidies(first: 100) { totalCount nodes { ${CONTENT} versions(first: 100) { nodes { ${VERSION} } } } } }`,
  ],
  [
    "a feed page with snapshots",
    `{ changes(first: 1000) { edges { cursor node { seq summary { url } snapshot { ${VERSION} } } } } }`,
  ],
])("what users really bring passes: %s", async (_, query) => {
  expect(await errorOf(query)).toBeUndefined();
});

test.each(["diff(from: 0, to: 1) { __typename }", "versions(first: -1) { __typename }"])(
  "a mistake in every record of a page is one error: %s",
  async (field) => {
    const { errors } = await apiAt(url).post(
      `{ subsidies(first: 1000) { nodes { ${times(80, (i) => `a${i}: ${field}`)} } } }`,
    );
    expect(errors).toMatchObject([{ extensions: { code: "INVALID_PARAMETER" } }]);
  },
);

describe("records of nearly 1 MB", () => {
  const ids = Array.from({ length: 70 }, (_, index) => `big:${index}`);
  beforeAll(async () => {
    await t.import(
      ids.map((id) => call(id, { issuer: id.padEnd(990_000, "x") })),
      { source: "big" },
    );
    await t.import([call("1", { topics: Array.from({ length: 60_000 }, (_, index) => `${index}`) })], {
      source: "list",
    });
  });
  const byIds = (ids: string[], fields: string) =>
    `{ nodes(ids: ${JSON.stringify(ids)}) { ... on Subsidy { ${fields} } } }`;

  test.each<[string, (size: number) => string]>([
    ["reads over", (n) => byIds(ids.slice(0, n), "id")],
    [
      "response would take",
      (n) =>
        byIds(
          ["big:1"],
          times(n, (i) => `a${i}: issuer`),
        ),
    ],
  ])("%s 64 MB", async (message, query) => {
    expect(await errorOf(query(64))).toBeUndefined();
    expect(await errorOf(query(65))).toEqual({ code: "TOO_COMPLEX", message: expect.stringContaining(message) });
  });

  test.each([
    byIds(
      Array(1000).fill("big:1"),
      times(100, (i) => `a${i}: issuer`),
    ),
    byIds(
      Array(1000).fill("list:1"),
      times(100, (i) => `a${i}: topics`),
    ),
    `{ ${times(90, (i) => `a${i}: sync(subject: "subsidy", filter: { sources: ["big"] }, first: 101) { nodes { ... on Version { document } } }`)} }`,
    `{ changes(filter: { sources: ["big"] }) { nodes { seq } } nodes(ids: ${JSON.stringify(ids)}) { ... on Subsidy { versions { nodes { id } } } } }`,
  ])("gigabytes are refused (%#)", async (query) => {
    expect((await errorOf(query)).code).toBe("TOO_COMPLEX");
  });

  test("a subscription that repeats a record too often ends with the same error", async () => {
    const query = `subscription { changes(since: "2020-01-01", filter: { sources: ["big"] }) { snapshot { ${times(100, (i) => `a${i}: document`)} } } }`;
    expect((await (await openSocket(url, {})).ask({ query })).error.code).toBe("TOO_COMPLEX");
  });
});

test("a socket runs 100 operations, and one more once another has ended", async () => {
  const { start, ask, say } = await openSocket(url, {});
  const [subscription, query] = ["subscription { changes { seq } }", "{ __typename }"].map((query) => ({ query }));
  for (let count = 0; count < 99; count++) start(subscription);
  expect((await ask(query)).error).toBeUndefined();
  const last = start(subscription);
  expect((await ask(subscription)).error).toEqual({
    code: "TOO_COMPLEX",
    message: expect.stringContaining("100 subscriptions"),
  });
  say({ type: "complete", id: last });
  await eventually(async () => expect((await ask(query)).error).toBeUndefined());
});

test("a caller has the sockets of its plan, and a direct one as many as it likes", async () => {
  const { headers } = await keyOn(t, { sockets: 2 });
  const [first] = [await openSocket(url, headers), await openSocket(url, headers)];
  expect(await (await openSocket(url, headers)).closed).toEqual({
    code: 1013,
    reason: expect.stringMatching(/^RATE_LIMITED: .* 2 sockets/),
  });
  first.socket.close();
  await eventually(async () => expect((await openSocket(url, headers)).messages).toEqual([{ type: "connection_ack" }]));
  const many = await Promise.all(Array.from({ length: 200 }, () => openSocket(url, {})));
  expect(many.filter(({ messages }) => messages[0]?.type === "connection_ack")).toHaveLength(200);
});

test("an address has 1,000 sockets that have not authenticated, each for 10 s", async () => {
  const forwarded = { "x-forwarded-for": "192.0.2.1" };
  const known = await openSocket(url, admin, forwarded);
  const openedAt = Date.now();
  const attempts = await Promise.allSettled(Array.from({ length: 1001 }, () => openSocket(url, undefined, forwarded)));
  expect(attempts.flatMap((attempt) => ("reason" in attempt ? attempt.reason.message : []))).toEqual([
    expect.stringContaining("429"),
  ]);
  const closes = await Promise.all(attempts.flatMap((attempt) => ("value" in attempt ? attempt.value.closed : [])));
  expect(new Set(closes.map(({ code }) => code))).toEqual(new Set([4408]));
  expect(Date.now() - openedAt).toBeGreaterThanOrEqual(10_000);
  expect((await known.ask({ query: "{ __typename }" })).error).toBeUndefined();
});

test("an admin imports several megabytes", async () => {
  const r = Array.from({ length: 500 }, (_, index) => call(`${index}`, { descriptions: { en: "word ".repeat(2000) } }));
  const query = `mutation ($r: [JSON!]!) { importRecords(source: "many", records: $r) { created } }`;
  expect(await apiAt(url, ADMIN_KEY).query(query, { r })).toEqual({ importRecords: { created: 500 } });
});
