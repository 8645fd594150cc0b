import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { documentsOf, entriesOf, fileWith } from "./files.ts";

const call = (id: string) => ({ id, titles: { en: `Café ${id}` } });
const calls = [call("a"), call("b")];
const lines = (records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const read = async (name: string, content: string | Uint8Array, options = {}) =>
  (await entriesOf(fileWith(name, content), options)).map((entry) => entry.document);

describe("reads", () => {
  test.each([
    ["an array", "c.json", JSON.stringify(calls)],
    ["a wrapper", "c.json", JSON.stringify({ count: 2, tags: ["x"], calls })],
    ["a byte-order mark", "c.JSON", `\uFEFF${JSON.stringify(calls)}`],
    ["gzip", "c.json.gz", gzipSync(JSON.stringify(calls))],
    ["lines", "c.jsonl", lines(calls)],
    ["blank lines, CRLF and no last line end", "c.ndjson", lines(calls).replace("\n", "\r\n \r\n").trim()],
    ["joined gzip files", "c.jsonl.gz", Buffer.concat(calls.map((one) => gzipSync(`\uFEFF${lines([one])}`)))],
  ])("%s", async (_, name, content) => expect(await read(name, content)).toEqual(calls));

  test("one document, even one that lacks its id", async () => {
    expect(await read("c.json", JSON.stringify(call("a")))).toEqual([call("a")]);
    expect(await read("c.json", '{"regions": []}')).toEqual([{ regions: [] }]);
    expect(await read("c.json", '{"items": []}')).toEqual([]);
  });

  test("lines and letters that straddle the pieces of a large file", async () => {
    const many = Array.from({ length: 3000 }, (_, n) => ({ id: `${n}`, titles: { en: "€".repeat(100 + (n % 7)) } }));
    expect(await read("c.jsonl", lines(many))).toEqual(many);
  });

  test("every digit of a long numeric id", async () => {
    const text =
      '{"id": 9007199254740993, "titles": {"en": "\\": 9007199254740993"}, "funding": {"rate_max": 0.30000000000000004}}';
    for (const name of ["c.json", "c.jsonl"]) {
      expect(await documentsOf(fileWith(name, text))).toMatchObject([
        { id: "s:9007199254740993", titles: { en: '": 9007199254740993' }, funding: { rate_max: 0.1 + 0.2 } },
      ]);
    }
  });

  test("past a broken line, which it reports", async () => {
    const entries = await entriesOf(fileWith("c.jsonl", `${lines([call("a")])}\n{"id":\n${lines([call("b")])}`));
    expect(entries.map(({ problem }) => Boolean(problem))).toEqual([false, true, false]);
    expect(entries[1].place).toMatch(/c\.jsonl, line 3$/);
  });
});

test.each([
  ["Latin-1", "c.json", Buffer.from(JSON.stringify(calls), "latin1"), /not UTF-8 text.*--encoding/],
  ["half a letter at the end", "c.jsonl", Buffer.from("é").subarray(0, 1), /not UTF-8 text/],
  ["gzip cut short", "c.jsonl.gz", gzipSync(lines(calls)).subarray(0, -4), /cut short/],
  ["false gzip", "c.json.gz", "[1, 2, 3]", /not gzipped/],
  ["broken JSON", "c.json", '[\n{"id": "a",}\n]', /c\.json, line 2: is not valid JSON/],
  ["lines named .json", "c.json", lines(calls), /--format jsonl/],
  ["an array named .jsonl", "c.jsonl", JSON.stringify(calls), /--format json\./],
  ["an empty file", "c.json", "", /is empty/],
  ["two lists", "c.json", JSON.stringify({ open: calls, closed: calls }), /several lists \("open", "closed"\)/],
  ["an endless line", "c.jsonl", "x".repeat(17e6), /line 1: is longer than/],
  ["an unknown extension", "c.txt", "[]", /--format/],
])("refuses %s", async (_, name, content, message) => {
  await expect(read(name, content)).rejects.toThrow(message);
});

test("refuses a missing file, and a time zone that would do nothing", async () => {
  await expect(entriesOf("missing.jsonl.gz")).rejects.toThrow("Cannot read missing.jsonl.gz: there is no such file");
  await expect(read("c.json", "[]", { timezone: "UTC" })).rejects.toThrow("--timezone applies to spreadsheets");
});

test("Python's NaN is a missing value, and any other stray word is named with its line", async () => {
  const text = '{"id": "a",\n"titles": {"en": "NaN, \\" NaN"},\n"issuer": NaN}';
  const expected = [{ id: "a", titles: { en: 'NaN, " NaN' }, issuer: null }];
  expect(await read("c.json", text)).toEqual(expected);
  expect(await read("c.jsonl", text.replaceAll("\n", ""))).toEqual(expected);
  for (const word of ["None", "Infinity", "'x'", "[1,]"]) {
    await expect(read("c.json", text.replace("}", ', "nl": NaN}').replace(/NaN}$/, `${word}}`))).rejects.toThrow(
      "c.json, line 3: is not valid JSON",
    );
  }
});
