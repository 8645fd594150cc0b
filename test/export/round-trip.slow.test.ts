import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { prepareImport } from "../../src/ingest/files/import-path.ts";
import { euHistory, fileWith } from "../files/files.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { awkwardDocuments, download } from "./exports.ts";

const RECORDS = 30;

test.each(["subsidy", "notice"])("every %s comes back from an export unchanged, with no options", async (subject) => {
  const t = await startTidemark();
  const documents = awkwardDocuments(subject, Number(process.env.SEED ?? 1), RECORDS);
  await t.import(documents, { subject });
  const stored = (on = t) => on.sql("SELECT record_id, version, document FROM tidemark.version ORDER BY 1, 2");
  const before = await stored();
  for (const [name, query] of [
    ["calls.csv", ""],
    ["calls.csv", "delimiter=;"],
    ["calls.xlsx", "format=xlsx"],
  ]) {
    const path = fileWith(name!, (await download(t, `subject=${subject}&${query}`)).bytes);
    const fresh = await startTidemark();
    await (await prepareImport(path, { source: "test", subject }))(fresh.db);
    expect(await stored(fresh), query).toEqual(before);

    const report = await (await prepareImport(path, { source: "test" }))(t.db);
    expect(report, query).toMatchObject({ unchanged: RECORDS });
    expect(await stored(), query).toEqual(before);
  }
});

test.each(["csv", "xlsx"])("%s imports again when it is empty, and after an edit by SQL", async (format) => {
  const t = await startTidemark();
  async function again() {
    const path = fileWith(`calls.${format}`, (await download(t, `format=${format}`)).bytes);
    return (await prepareImport(path, { source: "test" }))(t.db);
  }
  expect(await again()).toMatchObject({ created: 0 });
  await t.import([call("a", { issuer: "Source" })]);
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'Editor'");
  expect(await again()).toMatchObject({ unchanged: 1 });
  expect(await t.sql("SELECT max(version) FROM tidemark.version")).toEqual([{ max: 2 }]);
});

test("an address or a rate that was edited in an export is checked, and a stored one is not", async () => {
  const t = await startTidemark();
  await t.import([
    call("stored", { url: "see office", funding: { rate_max: 1.234 } }),
    call("edited", { url: "https://example.org/a", funding: { rate_max: 0.75 } }),
  ]);
  const text = Buffer.from((await download(t)).bytes).toString();
  const edited = async (from: string, to: string) =>
    (await prepareImport(fileWith("calls.csv", text.replace(from, to)), { source: "test" }))(t.db);
  await expect(edited("0.75", "80")).rejects.toThrow("write 80 percent as 0.8");
  await expect(edited("https://example.org/a", "example.org")).rejects.toThrow("not an absolute address");
  expect(await edited("0.75", "80%")).toMatchObject({ updated: 1, unchanged: 1 });
});

test.skipIf(!existsSync(euHistory))("real EU calls come back from an export unchanged", async () => {
  const t = await startTidemark();
  const listing = await prepareImport(`${euHistory}/2026-04-10.json.gz`, {
    source: "eu",
    map: "examples/eu-history.mjs",
  });
  const { created } = await listing(t.db);
  expect(created).toBeGreaterThan(500);
  for (const format of ["csv", "xlsx"]) {
    const path = fileWith(`calls.${format}`, (await download(t, `format=${format}`)).bytes);
    expect(await (await prepareImport(path, { source: "eu" }))(t.db)).toMatchObject({ unchanged: created, updated: 0 });
  }
});
