import Papa from "papaparse";
import { asText, escapeCsvText } from "../records/csv-text.ts";
import type { Layout } from "./layout.ts";
import type { Delimiter } from "./request.ts";
import { type Cell, type ExportRow, isExactInExcel } from "./row.ts";

/** Without it, Excel reads the file in the system's legacy encoding. */
const BYTE_ORDER_MARK = "\ufeff";

function numberText(value: number, delimiter: Delimiter): string {
  // An import could take the point of 1.234 for a mark of thousands.
  const digits = String(value).replace(/^-?[1-9]\d{0,2}\.\d{3}$/, "$&0");
  // Where Excel expects semicolons, it expects a decimal comma.
  const text = delimiter === ";" ? digits.replace(".", ",") : digits;
  return isExactInExcel(value) ? text : asText(text);
}

/**
 * Each piece but the last ends just inside a row. So a file that was cut between two pieces has a row that is too short,
 * which an import refuses.
 */
export async function* writeCsv(layout: Layout, batches: AsyncIterable<ExportRow[]>, delimiter: Delimiter) {
  const quotes = (cell: unknown) => typeof cell === "string" && /[\t,;]/.test(cell);
  const linesOf = (rows: unknown[][]) => `${Papa.unparse(rows, { delimiter, quotes })}\r\n`;
  const spelt = (cell: Cell | undefined) => (typeof cell === "number" ? numberText(cell, delimiter) : cell);
  let held = BYTE_ORDER_MARK + linesOf([layout.columns.map(({ name }) => escapeCsvText(name))]);
  for await (const rows of batches) {
    if (!rows.length) continue;
    const lines = linesOf(rows.map((row) => layout.cellsOf(row).map(spelt)));
    const [first = ""] = lines;
    yield Buffer.from(held + first);
    held = lines.slice(first.length);
  }
  yield Buffer.from(held);
}
