import fc from "fast-check";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { writeXlsx } from "hucre/xlsx";
import { describe, expect, test } from "vitest";
import { notice } from "../../src/records/notice.ts";
import { documentsOf, entriesOf, fileWith } from "./files.ts";

const header = ["id", "titles.nl-BE", "regions", "application_window.closes_at", "funding.amount_max"];
const clean = `${header.join(",")}\n007,"Café, ""groen""\n€",b;a,2026-03-14,1250.5\n8,Zon,,,\n`;
const expected = [
  {
    id: "s:007",
    titles: { "nl-be": 'Café, "groen"\n€' },
    status: "open",
    regions: ["a", "b"],
    application_window: { closes_at: "2026-03-14T23:59:59.000Z" },
    funding: { amount_max: 1250.5 },
  },
  { id: "s:8", titles: { "nl-be": "Zon" }, status: "open" },
];
const csv = (content: string | Uint8Array, options = {}) => documentsOf(fileWith("c.csv", content), options);

describe("CSV", () => {
  test.each([
    ["nothing unusual", clean],
    ["a byte-order mark", `\uFEFF${clean}`],
    ["Windows line ends", clean.replaceAll("\n", "\r\n")],
    ["old Mac line ends", clean.replaceAll("\n", "\r")],
    ["no last line end", clean.trim()],
    ["titles above", `Calls; 2026, spring\n\n# exported today\n${clean}`],
    ["blank rows", `${clean.replace("\n8", "\n\n \n,,,,\n8")},,,,\n`],
    ["headers as words", clean.replace("id,", "ID ,").replace("funding.amount_max", "Funding Amount Max")],
    ["spaces before quotes", clean.replace(',"Café', ', "Café')],
    ["a repeated header", clean.replace("\n8", `\n${header}\n8`)],
    ["the row numbers of pandas", `,${clean.replace("\n007", "\n0,007").replace("\n8", "\n1,8")}`],
    ["a formula that keeps zeros", clean.replace("007", '="007"')],
    ["a link as its id", clean.replace("007", '"=HYPERLINK(""https://example.org/7"",""007"")"')],
    ["marks for blanks", clean.replace("Zon,,,", "Zon,,N/A,—")],
    ["a time of 00:00", clean.replace("-14", "-14 00:00:00")],
    ["semicolons", `sep=;\n${header.join(";")}\n007;"Café, ""groen""\n€";"b;a";14/03/2026;1.250,5\n8;Zon;;;`],
    ["tabs", `${header.join("\t")}\t\n007\t"Café, ""groen""\n€"\tb;a\t14 Mar 2026\t1250,5\t\n8\tZon\t\t\t\t`],
  ])("reads the same with %s", async (_, content) => expect(await csv(content)).toEqual(expected));

  test("reads another encoding only when told", async () => {
    const windows = Buffer.from(clean.replace("€", "\x80"), "latin1");
    await expect(csv(windows)).rejects.toThrow("--encoding windows-1252");
    expect(await csv(windows, { encoding: "windows-1252" })).toEqual(expected);
    expect(await csv(Buffer.from(`\uFEFF${clean}`, "utf16le"), { encoding: "utf-16le" })).toEqual(expected);
  });

  test("reads any quoted text, across the pieces of a large file", async () => {
    const unit = fc.constantFrom('"', ",", " ", ', "', "\n", "é", "a".repeat(90));
    const titles = fc
      .sample(fc.string({ unit, maxLength: 30, size: "max" }), { seed: 1, numRuns: 8000 })
      .map((text) => `x${text}x`);
    const rows = titles.map((title, id) => `${id},${id % 2 ? " " : ""}"${title.replaceAll('"', '""')}"\n`);
    const entries = await entriesOf(fileWith("c.csv", `id,titles.en\n${rows.join("")}`.replaceAll("\n", "\r\n")));
    expect(entries.map(({ document }) => document.titles.en)).toEqual(titles);
    expect(entries.at(-1).place).toMatch(/row 8001$/);
  });

  test("has a column for every field of both subjects", async () => {
    const rules =
      'id,titles.en,eligibility.rules,application_window.deadlines,provenance.first_seen_at\n1,A,"[{""id"":""r""}]",2026-10-01;2026-03-04,2026-01-01';
    expect((await csv(rules))[0]).toMatchObject({
      eligibility: { rules: [{ id: "r" }] },
      application_window: { deadlines: ["2026-03-04T23:59:59.000Z", "2026-10-01T23:59:59.000Z"] },
      provenance: { first_seen_at: "2026-01-01T00:00:00.000Z" },
    });
    const tender = "id,titles.fr,topics,estimated_value.amount,estimated_value.currency\n1,A,03000000,5 €,eur";
    expect((await csv(tender, { subject: notice }))[0]).toMatchObject({
      topics: ["03000000"],
      estimated_value: { amount: 5, currency: "EUR" },
    });
  });

  test.each([
    ["an unknown column", "id,titles.en,Remarks\n1,A,x", /not fields of a subsidy: "Remarks".*--ignore-columns/],
    ["a column twice", "id,titles.en,Titles.EN\n1,A,B", /twice/],
    ["a language twice", "id,titles.nl-be,titles.nl_BE\n1,A,B", /twice/],
    ["no header", "1,A\n2,B", /no header row with a column "id"/],
    ["an open quote", 'id,titles.en\n1,A\n2,"B\n3,C', /row 3: a cell opens with a quote/],
    ["an unquoted comma", "id,titles.en,issuer\n1,A, B,", /row 2: has 4 cells where the header has 3/],
    ["a row cut short", "id,titles.en,issuer\n1,A", /row 2: has 2 cells/],
    ["a value under no name", "id,titles.en,\n1,A,x", /column 3, which has no name/],
    ["a bad cell", "id,titles.en,funding.amount_max\n\n1,A,lots", /row 3: funding.amount_max: "lots" is not a number/],
    ["a formula as an id", "id,titles.en\n=CONCAT(A1),A", /is a formula/],
    ["an address that is none", "id,titles.en,url\n1,A,Apply here", /url: "Apply here" is not an absolute address/],
    ["a percentage without its sign", "id,titles.en,funding.rate_max\n1,A,80", /as 0.8, or as 80%/],
    ["a sign of another currency", "id,titles.en,funding.amount_max,funding.currency\n1,A,$5,EUR", /is in \$/],
  ])("refuses %s", async (_, content, message) => await expect(csv(content)).rejects.toThrow(message));

  test("leaves out the columns it is told to", async () => {
    expect(await csv("id,titles.en,Remarks\n1,A,x", { ignoreColumns: ["remarks"] })).toHaveLength(1);
  });

  test("a bad row keeps its id, unless its cells may have shifted", async () => {
    const entries = await entriesOf(fileWith("c.csv", "titles.en,id,funding.amount_max\nA,1,lots\nB,C,2,5"));
    expect(entries.map(({ document }) => document?.id)).toEqual(["1", undefined]);
  });
});

describe("xlsx", () => {
  const table = [
    header,
    ["007", 'Café, "groen"\n€', "b;a", new Date("2026-03-14"), 1250.5],
    [8, "Zon", null, null, null],
  ];
  const xlsx = async (sheets: any[], options = {}, edit = (xml: string) => xml) => {
    const parts = Object.entries(unzipSync(await writeXlsx({ sheets })));
    const bytes = zipSync(Object.fromEntries(parts.map(([name, part]) => [name, strToU8(edit(strFromU8(part)))])));
    return documentsOf(fileWith("c.xlsx", bytes), options);
  };
  const calls = [{ name: "Calls", rows: table }];
  const withCell = (ref: string, cell: string) => (xml: string) =>
    xml.replace(new RegExp(`<c r="${ref}".*?</c>`), cell);

  test("finds the table among notes, titles and hidden sheets", async () => {
    const sheets = [
      { name: "Notes", rows: [["Read me"]] },
      { name: "Calls", rows: [["Spring"], [], ...table.map((row) => [null, ...row])] },
      { name: "Old", rows: table, hidden: true },
    ];
    expect(await xlsx(sheets)).toEqual(expected);
  });

  test("asks which of two tables to read", async () => {
    const sheets = [{ name: "Empty", rows: [header] }, ...calls];
    await expect(xlsx(sheets)).rejects.toThrow('"Empty", "Calls". Choose one with --sheet');
    expect(await xlsx(sheets, { sheet: "calls" })).toEqual(expected);
  });

  test("reads times in the given zone, merged cells and zero-padded codes", async () => {
    const rows = [
      ["id", "titles.en", "application_window.closes_at"],
      [7, "A", new Date("2026-03-14T17:00:00Z")],
      [8, "B", null],
    ];
    const merges = [{ startRow: 1, endRow: 2, startCol: 2, endCol: 2 }];
    const cells = new Map([["1,0", { value: 7, style: { numFmt: "000" } }]]);
    const application_window = { closes_at: "2026-03-14T16:00:00.000Z" };
    expect(await xlsx([{ name: "Calls", rows, merges, cells }], { timezone: "Europe/Brussels" })).toMatchObject([
      { id: "s:007", application_window },
      { id: "s:8", application_window },
    ]);
  });

  test("takes a formula's result, and never an error or a missing result for a blank", async () => {
    expect(await xlsx(calls, {}, withCell("E2", '<c r="E2"><f>2501/2</f><v>1250.5</v></c>'))).toEqual(expected);
    await expect(xlsx(calls, {}, withCell("E2", '<c r="E2" t="e"><f>1/0</f><v>#DIV/0!</v></c>'))).rejects.toThrow(
      "sheet Calls, row 2: funding.amount_max: holds the spreadsheet error #DIV/0!",
    );
    await expect(xlsx(calls, {}, withCell("E2", '<c r="E2"><f>1+1</f><v/></c>'))).rejects.toThrow("no saved result");
  });

  test("takes a cell's link for its address, and its text for anything else", async () => {
    const rows = [
      ["id", "titles.en", "url"],
      [1, "A", "Apply here"],
      [2, "B", "Apply here"],
      [3, "C", null],
    ];
    const hyperlink = { target: "https://example.org/a" };
    const cells = new Map<string, object>([
      ["1,1", { value: "A", hyperlink }],
      ["1,2", { value: "Apply here", hyperlink }],
      ["2,2", { formula: 'HYPERLINK("https://example.org/b","Apply here")', formulaResult: "Apply here" }],
    ]);
    expect((await xlsx([{ name: "Calls", rows, cells }])).map(({ titles, url }) => [titles.en, url])).toEqual([
      ["A", "https://example.org/a"],
      ["B", "https://example.org/b"],
      ["C", undefined],
    ]);
  });

  test("takes an empty shared string and a styled cell far away for blanks", async () => {
    const blanks = '<c r="C3" t="s"><v/></c></row><row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>';
    expect(await xlsx(calls, {}, (xml) => xml.replace("</row></sheetData>", blanks))).toEqual(expected);
  });

  test("refuses what is no workbook, or too large unzipped", async () => {
    await expect(documentsOf(fileWith("c.xlsx", clean))).rejects.toThrow("is not an xlsx workbook");
    const zip = Buffer.from(zipSync({ "sheet.xml": strToU8("x") }, { level: 0 }));
    const sizeInDirectory = zip.indexOf("PK\x01\x02") + 24;
    zip.writeUInt32LE(300e6, sizeInDirectory);
    await expect(documentsOf(fileWith("c.xlsx", zip))).rejects.toThrow("unzips to more than 100 MB");
  });
});
