import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { keyOn } from "../access/callers.ts";
import { fileWith, folderWith } from "../files/files.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { startTracking, VOTES, votes } from "../tracking/tracked.ts";
import { download } from "./exports.ts";

test("tidemark export writes what /export serves, from the database or from a server", async () => {
  const t = await startTracking(VOTES, votes);
  await t.import([call("a", { regions: ["east"] }), call("b", { status: "closed" })]);
  const path = join(folderWith({}), "open.csv");
  const { text } = await download(t, "statuses=open&q=call");
  const filter = ["--status", "open", "--search", "call"];
  expect(await t.cli("export", path, ...filter)).toEqual({ code: 0, stdout: `${path}: 1 row.\n`, stderr: "" });
  expect(readFileSync(path, "utf8")).toBe(text);
  const remote = ["--url", t.url, "--key", (await keyOn(t, "free")).key];
  expect((await t.cli("export", "-", ...filter, ...remote)).stdout).toBe(text);
  expect((await t.cli("export", path, "--at", "2026-01-01", ...remote)).stderr).toMatch(/needs the feature as_of/);
  expect(readFileSync(path, "utf8")).toBe(text);
  const table = await t.cli("export", "-", "--subject", "public.votes");
  expect(table.stdout).toBe("\ufeffid,position\r\n1,for\r\n2,against\r\n");
});

test("neither export nor mirror writes a file whose name belies its content", async () => {
  const t = await startTidemark();
  const folder = folderWith({});
  for (const [args, message] of [
    [["mirror", t.url, "--into", join(folder, "open.csv")], /is JSON Lines.*tidemark export/],
    [["mirror", t.url, "--into", join(folder, "open.XLSX")], /is JSON Lines/],
    [["export", join(folder, "open.xls")], /ends in .csv or .xlsx/],
    [["export", join(folder, "open.csv"), "--format", "xlsx"], /would hold xlsx/],
    [["export", join(folder, "none", "open.csv")], /Cannot write .*ENOENT/],
  ] as const) {
    expect(await t.cli(...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  }
  expect(readdirSync(folder)).toEqual([]);
});

const PYTHON = ["python3", "/usr/bin/python3"].find((name) => spawnSync(name, ["-c", "import openpyxl"]).status === 0);

const READ_WORKBOOK = `import json, sys, openpyxl
from openpyxl.utils.escape import unescape
header, *rows = openpyxl.load_workbook(sys.argv[1]).active.rows
shown = lambda cell: [cell.data_type, unescape(cell.value) if cell.data_type == "s" else cell.value]
print(json.dumps([{name.value: shown(cell) for name, cell in zip(header, row) if cell.value is not None} for row in rows], default=str))`;

test.skipIf(!PYTHON)("openpyxl reads a workbook's texts, numbers and dates as such", async () => {
  const t = await startTidemark();
  await t.import([
    call("007", {
      titles: { en: "=1+1", fr: "Été 😀 <&>" },
      descriptions: { en: `${"x".repeat(32_767)}=1` },
      issuer: "a\u0001\r\n_x0041_",
      topics: ["03000000"],
      funding: { amount_min: -1.234, amount_max: 2 ** 53 },
      application_window: { opens_at: "1899-01-01", closes_at: "2045-03-04T17:00:00+01:00" },
    }),
  ]);
  const path = fileWith("calls.xlsx", (await download(t, "format=xlsx")).bytes);
  expect(JSON.parse(execFileSync(PYTHON!, ["-c", READ_WORKBOOK, path], { encoding: "utf8" }))).toEqual([
    {
      id: ["s", "test:007"],
      "titles.en": ["s", "=1+1"],
      "titles.fr": ["s", "Été 😀 <&>"],
      "descriptions.en": ["s", "x".repeat(32_767)],
      "descriptions.en (part 2)": ["s", "'=1"],
      status: ["s", "open"],
      status_by_dates: ["s", "open"],
      exported_version: ["n", 1],
      exported_up_to: ["s", expect.stringMatching(/^\d{8}T\d{6}\.\d{3}Z$/)],
      issuer: ["s", "a\u0001\r\n_x0041_"],
      topics: ["s", "03000000"],
      "funding.amount_min": ["n", -1.234],
      "funding.amount_max": ["s", "9007199254740992"],
      "application_window.opens_at": ["s", "1899-01-01T00:00:00.000Z"],
      "application_window.closes_at": ["d", "2045-03-04 16:00:00"],
    },
  ]);
});
