import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { datedFiles } from "../../src/ingest/files/folder.ts";
import { loadMapping, type Mapping } from "../../src/ingest/files/mapping.ts";
import { subsidy } from "../../src/records/subsidy.ts";
import { documentsOf, entriesOf, fileWith, folderWith } from "./files.ts";

describe("a mapping", () => {
  test.each([
    ["m.mjs", 'export default { key: "ref" }'],
    ["m.js", 'export default { key: "ref" }'],
    ["m.cjs", 'module.exports = { key: "ref" }'],
    ["m.ts", 'import type { Mapping } from "tidemark"; export default { key: "ref" } satisfies Mapping'],
  ])("loads from %s", async (name, code) => expect((await loadMapping(fileWith(name, code))).key).toBe("ref"));

  test.each([
    ["export default {", "failed to load"],
    ["export default () => []", "must export an object"],
    ["export default { observed_at() {} }", "observed_at"],
  ])("is refused as `%s`", async (code, message) => {
    await expect(loadMapping(fileWith("m.mjs", code))).rejects.toThrow(message);
  });

  test("leaves out nulls, and a record it fails on keeps its id", async () => {
    const mapping: Mapping = { key: "ref", record: (call) => (call.draft ? null : { titles: { en: call.name.en } }) };
    const path = fileWith("c.jsonl", '{"ref":1,"name":{"en":"A"}}\n{"ref":2,"draft":true}\n{"ref":3}');
    expect(await entriesOf(path, { mapping })).toMatchObject([
      { document: { id: "1", titles: { en: "A" } } },
      { document: { id: "3" }, problem: expect.stringContaining("reading 'en'") },
    ]);
  });

  test("that returns nothing is no way to leave a record out", async () => {
    const mapping: any = { record() {} };
    await expect(documentsOf(fileWith("c.json", "[{}]"), { mapping })).rejects.toThrow("must return a document");
  });

  const byRow: Mapping = {
    key: ["Year", "No"],
    timezone: "Europe/Brussels",
    row: (row) => ({ titles: { en: row.text("Name") }, application_window: { closes_at: row.deadline("Due") } }),
  };

  test("reads cells in its own zone unless given another", async () => {
    const path = fileWith("c.csv", "Report\nyear;no;name;due;notes\n2026;4;A;2026-07-01 17:00;x");
    expect(await documentsOf(path, { mapping: byRow })).toMatchObject([
      { id: "s:2026/4", application_window: { closes_at: "2026-07-01T15:00:00.000Z" } },
    ]);
    const [document] = await documentsOf(path, { mapping: byRow, timezone: "UTC" });
    expect(document.application_window.closes_at).toBe("2026-07-01T17:00:00.000Z");
    await expect(documentsOf(path, { mapping: byRow, timezone: "Brussels" })).rejects.toThrow("The time zone must be");
  });

  test("has its zone applied to the dates that it passes on unread", async () => {
    const mapping: Mapping = {
      timezone: "Asia/Tokyo",
      record: ({ id, due }) => ({ id, titles: { en: "A" }, application_window: { opens_at: due, deadlines: [due] } }),
    };
    const [document] = await documentsOf(fileWith("c.json", '[{"id":"a","due":"2028-08-24"}]'), { mapping });
    expect(document.application_window).toEqual({
      opens_at: "2028-08-23T15:00:00.000Z",
      deadlines: ["2028-08-24T14:59:59.000Z"],
    });
  });

  test("fails the whole file for a column that is not there", async () => {
    const path = fileWith("c.csv", "year,no,name\n2026,4,A");
    await expect(entriesOf(path, { mapping: byRow })).rejects.toThrow('has no column "Due"');
  });
});

describe("a folder", () => {
  const dated = async (files: Record<string, string>, options = {}) =>
    (await datedFiles(folderWith(files), { subject: subsidy, ...options })).map(
      ({ path, observedAt }) => `${basename(path)} ${observedAt}`,
    );

  test("is ordered by the dates in its names", async () => {
    const names = [
      "a-2026-04-11T06-30-00Z.json",
      "b_20260411.csv",
      "c 2026-04-10 1700.jsonl.gz",
      "README.md",
      "~$x.xlsx",
    ];
    expect(await dated(Object.fromEntries(names.map((name) => [name, ""])), { timezone: "Europe/Brussels" })).toEqual([
      "c 2026-04-10 1700.jsonl.gz 2026-04-10T15:00:00.000Z",
      "b_20260411.csv 2026-04-10T22:00:00.000Z",
      "a-2026-04-11T06-30-00Z.json 2026-04-11T06:30:00.000Z",
    ]);
  });

  test("is ordered by the mapping's times before those", async () => {
    const files = { "2026-01-01.json": '{"at":"2026-05-02","items":[]}', "z.json": '{"at":"2026-05-01","items":[]}' };
    expect(await dated(files, { mapping: { observedAt: (file: any) => file.at } })).toEqual([
      "z.json 2026-05-01T00:00:00.000Z",
      "2026-01-01.json 2026-05-02T00:00:00.000Z",
    ]);
  });

  test.each([
    [{}, "holds no listing"],
    [{ "latest.json": "" }, "needs one date in its name"],
    [{ "2026-02-30.json": "" }, "not a real date"],
  ])("is refused as %j", async (files, message) => await expect(dated(files)).rejects.toThrow(message));
});
