import { expect, onTestFinished, test, vi } from "vitest";
import { track } from "../../src/tracking/track.ts";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";

const SNAPSHOT = "snapshot { version ... on SubsidyVersion { issuer description } }";

function spyOnLookups(t: Tidemark) {
  const spy = vi.spyOn(t.server.node.readStates.latest.db, "shortLookup");
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test.each([
  { description: 'Tab\there,\n"line" \\n é', statements: 1 },
  { description: "long ".repeat(4_000).trim(), statements: 2 },
])("a page with snapshots takes $statements statements", async ({ description, statements }) => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  const calls = (issuer: string) => [call("a", { issuer }), call("b", { issuer, descriptions: { en: description } })];
  await t.import(calls("First"));
  await t.import(calls("Second"));
  const spy = spyOnLookups(t);
  expect((await t.query(`{ changes { nodes { ${SNAPSHOT} } } }`)).changes.nodes).toEqual([
    { snapshot: { version: 1, issuer: "First", description: null } },
    { snapshot: { version: 1, issuer: "First", description } },
    { snapshot: { version: 2, issuer: "Second", description: null } },
    { snapshot: { version: 2, issuer: "Second", description } },
  ]);
  expect(spy).toHaveBeenCalledTimes(statements);
});

test.each([
  "plain: changes { nodes { seq } } changes(first: 1) { nodes { SNAPSHOT } }",
  "changes { nodes { seq ... @include(if: false) { SNAPSHOT } } }",
  "changes { latestSeq nodes @skip(if: true) { SNAPSHOT } }",
  'changes { nodes { seq } } node(id: "change/1") { ... on Change { SNAPSHOT } }',
])("a page that selects no snapshot loads none: %s", async (fields) => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  await t.import([call("a", { issuer: "Alpha" }), call("b", { issuer: "Beta" })]);
  const spy = spyOnLookups(t);
  await t.query(`{ ${fields.replace("SNAPSHOT", SNAPSHOT)} }`);
  const loaded = JSON.stringify(await Promise.all(spy.mock.results.map(({ value }) => value)));
  expect(loaded).toContain("test:b");
  expect(loaded).not.toContain("Beta");
});

test("only an admin's snapshots have the past values of a column that is now ignored", async () => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  await t.sql("CREATE TABLE bid (id int PRIMARY KEY, note text); INSERT INTO bid VALUES (1, 'secret')");
  await track(t.db, [{ table: "bid", public: true }]);
  await track(t.db, [{ table: "bid", public: true, ignore: ["note"] }]);
  await t.reload();
  const query = "{ changes(first: 1) { nodes { snapshot { document } } } }";
  expect((await t.admin.query(query)).changes.nodes[0].snapshot.document).toEqual({ id: 1, note: "secret" });
  expect((await t.query(query)).changes.nodes[0].snapshot.document).toEqual({ id: 1 });
});
