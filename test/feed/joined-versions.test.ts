import { expect, onTestFinished, test, vi } from "vitest";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";

const VERSIONS = `snapshot { version ... on SubsidyVersion { issuer description } }
  record { version ... on Subsidy { issuer } }`;

const page = async (t: Tidemark, fields: string) =>
  (await t.query(`{ changes(first: 10) { nodes { ${fields} } } }`)).changes.nodes;

function spyOnLookups(t: Tidemark) {
  const { db } = t.server.node.readStates.latest;
  const real = db.shortLookup.bind(db);
  const spy = vi.spyOn(db, "shortLookup");
  onTestFinished(() => spy.mockRestore());
  return { spy, real };
}

test.each([
  { description: 'Tab\there,\n"line" \\n é', statements: 1 },
  { description: "long ".repeat(4_000).trim(), statements: 3 },
])("a page with snapshots and records takes $statements statements", async ({ description, statements }) => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  const calls = (issuer: string) => [call("a", { issuer }), call("b", { issuer, descriptions: { en: description } })];
  await t.import(calls("First"));
  await t.import(calls("Second"));
  const { spy } = spyOnLookups(t);
  const record = { version: 2, issuer: "Second" };
  expect(await page(t, VERSIONS)).toEqual([
    { snapshot: { version: 1, issuer: "First", description: null }, record },
    { snapshot: { version: 1, issuer: "First", description }, record },
    { snapshot: { version: 2, issuer: "Second", description: null }, record },
    { snapshot: { version: 2, issuer: "Second", description }, record },
  ]);
  expect(spy).toHaveBeenCalledTimes(statements);
});

test("a page's records are no older than its request, though an earlier one is still loading that page", async () => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  await t.import(Array.from({ length: 12 }, (_, n) => call(`c${n}`, { issuer: "First" })));
  const issuer = async () => (await page(t, "record { ... on Subsidy { issuer } }"))[0].record.issuer;
  const { spy, real } = spyOnLookups(t);
  let later: string | undefined;
  spy.mockImplementationOnce(async (text, values) => {
    const rows = await real(text, values);
    await t.sql("UPDATE tidemark.subsidy SET issuer = 'Second'");
    later = await issuer();
    return rows;
  });
  expect([await issuer(), later]).toEqual(["First", "Second"]);
});

test("a page that selects no version loads none, beside one that does", async () => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  await t.import([call("a", { issuer: "Alpha" }), call("b", { issuer: "Beta" })]);
  const { spy } = spyOnLookups(t);
  await t.query(`{ plain: changes { nodes { seq } } changes(first: 1) { nodes { ${VERSIONS} } } }`);
  const loaded = JSON.stringify(await Promise.all(spy.mock.results.map(({ value }) => value)));
  expect(loaded).toContain("Alpha");
  expect(loaded).not.toContain("Beta");
});
