import { buffer } from "node:stream/consumers";
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { Layout } from "../../src/export/layout.ts";
import { writeXlsx } from "../../src/export/xlsx.ts";

test("rows past a sheet's last go on in a second sheet, under the header", async () => {
  const layout = new Layout(String);
  const row = new Map([["n", 1]]);
  layout.measure(row);
  layout.arrange((found) => found);
  async function* batches() {
    yield Array(11).fill(row);
  }
  const parts = unzipSync(await buffer(writeXlsx(layout, batches(), "subsidy", 10)));
  const lastRowOf = (sheet: number) =>
    /.*<row r="(\d+)"/.exec(Buffer.from(parts[`xl/worksheets/sheet${sheet}.xml`]!.slice(-200)).toString())?.[1];
  expect([lastRowOf(1), lastRowOf(2)]).toEqual(["10", "3"]);
});
