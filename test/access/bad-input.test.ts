import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { ADMIN_KEY, call, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { openSocket, send } from "./callers.ts";

const CALLERS_FAULTS = ["INVALID_PARAMETER", "INVALID_CURSOR", "RESYNC_REQUIRED", "TOO_COMPLEX"];
const admin = { authorization: `Bearer ${ADMIN_KEY}` };
const runs = (numRuns: number) => ({ seed: 6, numRuns: numRuns * Number(process.env.TIDEMARK_TEST_RUNS ?? 1) });

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
  for (const issuer of ["A", "B"]) await t.import([call("1", { issuer }), call("2", { issuer }), call("3")]);
});
afterAll(() => t.close());

/** The request is answered, or refused for a fault of its own. */
async function expectCoded(body: unknown) {
  const { status, data, error } = await send(t.url, body, admin);
  expect(status).toBeLessThan(500);
  if (error || !data) expect(CALLERS_FAULTS, error?.message).toContain(error?.code);
}

const odd = fc.constantFrom(
  "\0",
  "\ud800",
  "'",
  '"',
  "\\",
  "%",
  ".",
  " ",
  "-1",
  "1e999",
  "9".repeat(30),
  "2147483648",
  "é",
  "__proto__",
);
const text = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.array(fc.oneof(odd, fc.string())).map((parts) => parts.join("")),
);
/** A good text with a stretch of it replaced. */
const damaged = (good: string, insert = text) =>
  fc
    .tuple(fc.nat(good.length), fc.nat(6), insert)
    .map(([at, cut, put]) => good.slice(0, at) + put + good.slice(at + cut));

test.each([
  "changes(first: 1, after: $c)",
  "changes(last: 1, before: $c)",
  `sync(subject: "subsidy", first: 1, after: $c)`,
  `catalogueAsOf(subject: "subsidy", at: "NOW", first: 1, after: $c)`,
  "subsidies(first: 1, after: $c)",
  "subsidies(first: 1, orderBy: CLOSES_SOONEST, after: $c)",
  "subsidies(first: 1, orderBy: AMOUNT_DESC, after: $c)",
  `subsidies(q: "call", first: 1, after: $c)`,
  `subsidy(id: "test:1") { versions(first: 1, after: $c)`,
])("bad cursors: %s", async (field) => {
  const query = `query ($c: String) { ${field.replace("NOW", new Date().toISOString())} { pageInfo { endCursor } } ${field.includes("{") ? "}" : ""} }`;
  const good = /"endCursor":"(.*?)"/.exec(JSON.stringify(await t.query(query)))?.[1] as string;
  const inside = damaged(Buffer.from(good, "base64url").toString(), fc.oneof(odd, fc.nat().map(String)));
  const cursors = fc.oneof(damaged(good), {
    weight: 4,
    arbitrary: inside.map((plain) => Buffer.from(plain).toString("base64url")),
  });
  await fc.assert(
    fc.asyncProperty(cursors, (c) => expectCoded({ query, variables: { c } })),
    runs(60),
  );
});

test("bad dates", async () => {
  const query = `query ($at: DateTime!) { changes(since: $at) { latestSeq } sync(subject: "subsidy", updatedSince: $at) { totalCount }
    catalogueAsOf(subject: "subsidy", at: $at) { totalCount } subsidies(filter: { closesAfter: $at }) { totalCount }
    subsidy(id: "test:1") { asOf(at: $at) { id } } }`;
  const edges = fc.constantFrom(
    "0000-01-01",
    "0001-01-01T00:00+23:59",
    "9999-12-31T23:59:59-23:59",
    "2026-02-30",
    "2026-01-01T23:59:60Z",
  );
  const dates = fc.oneof(edges, damaged("2026-03-04T17:00:00.000+01:00", fc.nat(99).map(String)), text, fc.jsonValue());
  await fc.assert(
    fc.asyncProperty(dates, (at) => expectCoded({ query, variables: { at } })),
    runs(150),
  );
});

test.each([
  "{ subsidy(id: $s) { id } }",
  "{ nodes(ids: [$s]) { id } }",
  "{ subsidies(q: $s, filter: { regions: [$s], topics: [$s] }) { totalCount } notices(filter: { topics: [$s] }) { totalCount } }",
  "{ sync(subject: $s) { totalCount } }",
  "{ changes(filter: { sources: [$s], topics: [$s] }) { latestSeq } }",
  "mutation { removeRecord(id: $s) { version } }",
  "mutation { setSourceEnabled(id: $s, enabled: true) { id } }",
  "mutation { importRecords(source: $s, records: [], dryRun: true) { created } }",
])("bad text: %s", async (operation) => {
  const type = /(subsidy|nodes|removeRecord)\(/.test(operation) ? "ID" : "String";
  const query = operation.replace(/^(mutation )?/, (kind) => `${kind || "query "}($s: ${type}!) `);
  await fc.assert(
    fc.asyncProperty(text, (s) => expectCoded({ query, variables: { s } })),
    runs(40),
  );
  for (const body of [{ query, variables: { s: "a\0" } }, { query: operation.replaceAll("$s", '"a\\u0000"') }]) {
    expect((await send(t.url, body, admin)).error).toEqual({
      code: "INVALID_PARAMETER",
      message: expect.stringContaining("NUL"),
    });
  }
});

test("bad records", async () => {
  const query = `mutation ($r: [JSON!]!) { importRecords(source: "bad", records: $r, dryRun: true) { created } }`;
  const name = fc.constantFrom(
    "id",
    "titles",
    "status",
    "regions",
    "url",
    "application_window",
    "funding",
    "eligibility",
    "provenance",
  );
  const inner = fc.constantFrom("en", "closes_at", "deadlines", "amount_max", "currency", "rules", "fields");
  const value = fc.oneof(text, fc.jsonValue(), fc.dictionary(inner, fc.oneof(text, fc.jsonValue())));
  const records = fc.oneof(fc.jsonValue(), {
    weight: 5,
    arbitrary: fc.tuple(name, value).map(([key, item]) => call("1", { [key]: item })),
  });
  await fc.assert(
    fc.asyncProperty(records, (record) => expectCoded({ query, variables: { r: [record] } })),
    runs(200),
  );
});

test("bad queries, variables and bodies", async () => {
  const query = `query Q($n: Int = 1, $on: Boolean = true, $id: ID = "test:1", $f: RecordFilter) { subsidy(id: $id) { ...F }
    s: subsidies(first: $n, filter: $f) @include(if: $on) { nodes { ...F } } } fragment F on Subsidy { id diff(from: 1, to: $n) { field } }`;
  const pieces = fc.oneof(
    odd,
    fc.constantFrom("{", "}", "...F", "@skip(if: $on)", "$n", "null", "[", "constructor", ""),
  );
  const variables = fc.dictionary(fc.constantFrom("n", "on", "id", "f"), fc.jsonValue({ maxDepth: 1 }));
  const bodies = fc.oneof(
    damaged(query, pieces).map((query) => ({ query })),
    variables.map((variables) => ({ query, variables })),
    fc
      .dictionary(fc.constantFrom("operationName", "variables", "extensions", "query", "other"), fc.jsonValue())
      .map((more) => ({ query, ...more })),
    damaged(JSON.stringify({ query })),
    fc.json(),
  );
  await fc.assert(fc.asyncProperty(bodies, expectCoded), runs(500));
});

test("Yoga's own refusals have Tidemark's codes", async () => {
  for (const [suffix, method, status] of [
    ["", "PUT", 405],
    ["?query={a}&variables={", "GET", 400],
  ] as const) {
    expect(await send(t.url + suffix, undefined, {}, method)).toMatchObject({
      status,
      error: { code: "INVALID_PARAMETER" },
    });
  }
});

test("bad messages close their own socket only", async () => {
  const id = "é".repeat(200);
  const twice = JSON.stringify({ type: "subscribe", id, payload: { query: "subscription { changes { seq } }" } });
  const deep = `{"type": "ping", "payload": {"a": ${"[".repeat(100_000)}${"]".repeat(100_000)}}}`;
  for (const messages of [["{"], ["[]"], [deep], [twice, twice]]) {
    const { say, closed } = await openSocket(t.url, {});
    for (const message of messages) say(message);
    expect([4400, 4409]).toContain((await closed).code);
  }
  expect(await t.query("{ __typename }")).toEqual({ __typename: "Query" });
});

test("an internal error is logged, and masked by HTTP and by WebSocket", async () => {
  const logged = vi.spyOn(t.server.node.log, "error").mockImplementation(() => {});
  await t.sql("ALTER TABLE tidemark.source RENAME last_error TO secret");
  const payload = { query: "{ sources { id } }" };
  const masked = {
    code: "INTERNAL",
    errorId: expect.any(String),
    message: expect.stringMatching(
      /^An internal error occurred. The server.s log has the cause, under the id \w{12}.$/,
    ),
  };
  expect((await send(t.url, payload)).error).toEqual(masked);
  expect((await (await openSocket(t.url, {})).ask(payload)).error).toEqual(masked);
  expect(logged).toHaveBeenCalledTimes(2);
});
