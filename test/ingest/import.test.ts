import { expect, test } from "vitest";
import { importListing } from "../../src/ingest/import.ts";
import { call, startTidemark } from "../support/tidemark.ts";

const many = (count: number) => Array.from({ length: count }, (_, n) => call(`c${n}`));
const IMPORT = `mutation ($records: [JSON!]!, $dryRun: Boolean! = false) {
  importRecords(source: "api", records: $records, dryRun: $dryRun) { created updated unchanged } }`;

test.each([
  ["a bad record", call("bad", { colour: 1 }), "record 2501 (test:bad): colour: is not a known field"],
  [
    "one id twice",
    call("c1", { issuer: "other" }),
    "record 2501 (test:c1): id: is used with different content at record 2",
  ],
  ["one id twice in a batch", call("test:c2499", { issuer: "other" }), "different content at record 2500"],
  ["a record over the limit", call("huge", { issuer: "x".repeat(1_000_000) }), "holds at most 1000000"],
  ["no object", 5, "record 2501: expected object"],
])("%s at the end of a listing writes nothing", async (_, last, message) => {
  const t = await startTidemark();
  await expect(t.import([...many(2_500), last])).rejects.toThrow(message);
  expect(await t.query("{ sources { id } changes { latestSeq } }")).toEqual({ sources: [], changes: { latestSeq: 0 } });
});

test("one id twice with the same content is one record", async () => {
  const t = await startTidemark();
  const again = { titles: { nl: "N", en: "E" }, id: "test:a", status: "open", provenance: { content_hash: "x" } };
  expect(await t.import([call("a", { titles: { en: "E", nl: "N" } }), again])).toMatchObject({
    created: 1,
    unchanged: 0,
  });
});

test("a source feeds one subject", async () => {
  const t = await startTidemark();
  await t.import([call("a")], { subject: "notice" });
  expect(await t.import([call("b", { notice_type: "award" })])).toMatchObject({ created: 1 });
  await expect(t.import([call("c")], { subject: "subsidy" })).rejects.toThrow("feeds the subject notice");
  await expect(t.sql(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:a', '{"en": "A"}')`)).rejects.toThrow(
    "feeds the subject",
  );
  await expect(t.import([], { source: "No Good" })).rejects.toThrow("A source id is");
});

test("a partial entry keeps what it does not carry", async () => {
  const t = await startTidemark();
  await t.import([call("a", { issuer: "kept", url: "erased", funding: { amount_max: 1, currency: "EUR" } })]);
  const partial = (document: object) => ({
    document,
    place: "",
    partial: true,
    defaults: { titles: { en: "No title" } },
  });
  const entries = [
    [partial({ id: "a", funding: { amount_max: 2 } }), partial({ id: "a", url: null }), partial({ id: "b" })],
  ];
  expect(await importListing(t.db, { entries }, { source: "test" })).toMatchObject({ created: 1, updated: 1 });
  const fields = "{ title issuer url funding { amountMax currency } }";
  expect(await t.query(`{ a: subsidy(id: "test:a") ${fields} b: subsidy(id: "test:b") { title } }`)).toEqual({
    a: { title: "Call a", issuer: "kept", url: null, funding: { amountMax: 2, currency: "EUR" } },
    b: { title: "No title" },
  });
});

test("importRecords is the same path, for admins only, and returns once it is published", async () => {
  const t = await startTidemark();
  await t.server.node.stop();
  const records = [call("a")];
  expect(await t.failure(IMPORT, { records })).toMatchObject({ code: "FORBIDDEN" });
  expect(await t.admin.failure(IMPORT, { records: [{ id: "a" }] })).toEqual({
    code: "INVALID_PARAMETER",
    message: "records[0] (api:a): titles: is required",
  });
  expect((await t.admin.query(IMPORT, { records, dryRun: true })).importRecords).toMatchObject({ created: 1 });
  expect(await t.feed()).toEqual([]);
  await t.admin.query(
    `mutation { importRecords(source: "api", records: [{ id: "a", titles: { en: "A" } }]) { created } }`,
  );
  expect(await t.feed("subjectId cause")).toEqual([{ subjectId: "api:a", cause: "api" }]);
});

test("with no TIDEMARK_ADMIN_KEY, no key opens mutations", async () => {
  const t = await startTidemark({ env: { TIDEMARK_ADMIN_KEY: "" } });
  expect(await t.failure(IMPORT, { records: [] })).toMatchObject({ code: "FORBIDDEN" });
  expect(await t.admin.failure(IMPORT, { records: [] })).toMatchObject({ code: "UNAUTHENTICATED" });
});
