import { expect, test } from "vitest";
import { prepareImport } from "../../src/ingest/files/import-path.ts";
import { fileWith } from "../files/files.ts";
import { startTidemark } from "../support/tidemark.ts";
import { awkwardDocuments, download } from "./exports.ts";

const RECORDS = 80;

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
