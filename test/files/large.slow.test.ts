import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { writeXlsx } from "hucre/xlsx";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { JsonSplitter } from "../../src/ingest/files/json-splitter.ts";
import { runCli } from "../support/cli.ts";
import { type OpenTestDatabase, openTestDatabase } from "../support/database.ts";
import { entriesOf, fileWith, folderWith } from "./files.ts";

const call = (id: number) => ({ id: `${id}`, titles: { en: `\\"],[{ €${"x".repeat(900 + (id % 50))}\\` } });
/** Too long to be parsed in one go. Record n is on line n + 2. */
const calls = Array.from({ length: 9000 }, (_, id) => call(id));
const list = `[\n${calls.map((one) => JSON.stringify(one)).join(",\n")}\n]`;
const read = async (text: string, mapping?: object) =>
  (await entriesOf(fileWith("c.json", text), { mapping })).map(({ document }) => document);

describe("a long JSON file", () => {
  test("is cut only between the items of an outermost array, wherever its pieces end", () => {
    const long = "x".repeat(200_000);
    const property = fc.property(
      fc.array(fc.jsonValue(), { minLength: 2 }),
      fc.integer({ min: 1, max: 7 }),
      (items, size) => {
        const rest = `,${JSON.stringify(items).slice(1)},"after":${JSON.stringify(items)}}`;
        const parts: string[] = [];
        const splitter = new JsonSplitter(() => `${parts.push(splitter.part)}`);
        splitter.write(`{"list":["${long}"`);
        for (let at = 0; at < rest.length; at += size) splitter.write(rest.slice(at, at + size));
        expect(parts).toEqual([`["${long}"`, JSON.stringify(items).slice(1)]);
        expect(splitter.outline).toBe(`{"list":2,"after":${JSON.stringify(items)}}`);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("is read in every shape, with its places and long numbers", async () => {
    expect(await read(`{"count": 9000, "tags": ["x"], "calls": ${list}}`)).toEqual(calls);
    const entries = await entriesOf(fileWith("c.json", list.replace('"id":"8999"', '"id":9007199254740993')));
    expect(entries.at(-1).document.id).toBe("9007199254740993");
    expect(entries.at(-1).place).toMatch(/record 9000$/);
    await expect(read(`{"open": ${list}, "closed": [{}]}`)).rejects.toThrow('several lists ("open", "closed")');
  });

  test("is plain data to a mapping", async () => {
    const text = `{"result": {"calls": ${list}}}`;
    const through = (records: (calls: any[]) => any[]) => read(text, { records: (file) => records(file.result.calls) });
    expect(await through((all) => all.filter(({ id }) => id.endsWith("000")))).toHaveLength(8);
    expect(await through((all) => all.reverse())).toEqual(calls.toReversed());
    const changed = await through((all) => Object.assign(all[5000], { id: "changed" }) && all);
    expect(changed.map(({ id }) => id).slice(4999, 5002)).toEqual(["4999", "changed", "5001"]);
  });

  test.each([
    ["a bad record", list.replace('"id":"7000",', '"id":"7000",,'), ", line 7002: is not valid JSON (Expected double"],
    [
      "a missing comma",
      list.replace(',\n{"id":"7000"', '\n{"id":"7000"'),
      ", line 7002: is not valid JSON (Expected ','",
    ],
    ["a last comma", list.replace(/\n]$/, ",]"), ", line 9001: is not valid JSON (Unexpected token ']'"],
    [
      "an error before its list",
      `{\n"a" 1, "calls": ${list.replace('"id":"70",', ",")}}`,
      ", line 2: is not valid JSON",
    ],
    ["an error after its list", `{"calls": ${list},\n"a" 1}`, ", line 9003: is not valid JSON"],
    ["no end", list.slice(0, -10), ", line 9001: is not valid JSON (Unterminated string"],
  ])("is refused for %s", (_, text, message) => expect(read(text)).rejects.toThrow(`c.json${message}`));
});

describe("under a heap smaller than the input", () => {
  let database: OpenTestDatabase;
  beforeAll(async () => {
    database = await openTestDatabase();
  });
  afterAll(() => database.close());

  const run = (...args: string[]) => runCli(args, { ...database.env, NODE_OPTIONS: "--max-old-space-size=128" });
  const gzipped = (start: string, middle: string, times: number, end: string) =>
    Buffer.concat([gzipSync(start), ...Array(times).fill(gzipSync(middle)), gzipSync(end)]);
  const padding = "x".repeat(100_000);
  const padded = (start: string, record: object, end: string) => {
    const text = JSON.stringify({ ...record, padding });
    return gzipped(start, `${text},`, 1500, text + end);
  };

  test("a folder is replayed, with the time after the list", async () => {
    const folder = folderWith({ "c.json.gz": padded('{"data": {"calls": [', { ref: 1 }, ']}, "at": "2026-01-02"}') });
    const mapping = (records: string) =>
      fileWith(
        "m.mjs",
        `export default { key: "ref", records: (file) => ${records}, observedAt: (file) => file.at,
          record: () => ({ titles: { en: "A" } }) }`,
      );
    const args = ["import", folder, "--source", "folder", "--map"];
    expect((await run(...args, mapping("file.data.calls.filter(Boolean)"))).stderr).toContain("too large to hold");
    expect((await run(...args, mapping("file.data.calls"))).stdout).toContain("1 created");
    expect(await database.db.query("SELECT valid_from FROM tidemark.version WHERE record_id = 'folder:1'")).toEqual([
      { valid_from: "2026-01-02T00:00:00.000Z" },
    ]);
  });

  test("a source's saved reply is imported", async () => {
    const hit = { id: "1", number: "X-1", title: "Invented call", oppStatus: "posted" };
    const file = fileWith("r.json.gz", padded('{"data": {"oppHits": [', hit, '], "hitCount": 1501}}'));
    const { stdout } = await run("import", file, "--source", "reply", "--format", "grants-gov", "--complete");
    expect(stdout).toContain("1 created");
  });

  test("a workbook is imported", async () => {
    const parts = unzipSync(await writeXlsx({ sheets: [{ name: "Calls", rows: [["id", "titles.en"]] }] }));
    const row = `<row><c><v>1</v></c><c><v>2</v></c>${'<c s="0"/>'.repeat(100)}</row>`;
    const name = "xl/worksheets/sheet1.xml";
    parts[name] = strToU8(strFromU8(parts[name]).replace("</sheetData>", `${row.repeat(20_000)}</sheetData>`));
    const { stdout } = await run("import", fileWith("c.xlsx", zipSync(parts, { level: 1 })), "--source", "book");
    expect(stdout).toContain("1 created");
  });

  test.each([
    ["one huge text", "json", '[{"id": "', "x", 200, '"}]'],
    ["nothing but spaces", "json", "", " ", 200, ""],
    ["endless nesting", "json", "", "[", 10, ""],
    ["a line of many objects", "jsonl", '{"a": [', "{},", 5, "{}]}"],
    ["a record of many wrong values", "jsonl", '{"id": "a", "regions": [', "0,", 1, "0]}"],
    ["a row of many cells", "csv", "id\n", ",", 15, "\n"],
    ["a cell of many quotes", "csv", 'id\n"', '""', 7, '"\n'],
  ])("%s is refused", async (_, format, start, unit, millions, end) => {
    const file = fileWith(`c.${format}.gz`, gzipped(start, unit.repeat(1e6), millions, end));
    const { code, stderr } = await run("import", file, "--source", "refused");
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("too large to hold in memory") });
  });
});
