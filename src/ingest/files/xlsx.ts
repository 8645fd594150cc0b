import { buffer } from "node:stream/consumers";
import { unzipSync } from "fflate";
import type { Sheet } from "hucre";
import { readXlsx } from "hucre/xlsx";
import { invalid, messageOf, TidemarkError } from "../../errors.ts";
import { findHeader, type Grid, noHeader } from "./header.ts";
import { type Input, nameOf, readBytes } from "./input.ts";
import type { Cell } from "./values.ts";

const LIMIT = { bytes: 100_000_000, advice: "Save it as CSV, which has no limit." };
const BATCH_SIZE = 1_000;

async function readSheets(input: Input): Promise<Sheet[]> {
  const bytes = await buffer(readBytes(input, LIMIT));
  if (bytes.length === 0) throw invalid(`${nameOf(input)} is empty.`);
  try {
    let unzipped = 0;
    unzipSync(bytes, {
      filter({ originalSize }) {
        unzipped += originalSize;
        return false;
      },
    });
    if (unzipped > LIMIT.bytes) {
      throw invalid(`${nameOf(input)} unzips to more than ${LIMIT.bytes / 1e6} MB. ${LIMIT.advice}`);
    }
    return (await readXlsx(bytes, { readStyles: true })).sheets;
  } catch (error) {
    if (error instanceof TidemarkError) throw error;
    throw invalid(`${nameOf(input)} is not an xlsx workbook, is damaged or has a password (${messageOf(error)}).`);
  }
}

/** A workbook's dates have no zone. The parser gives them as UTC, to within a rounding error. */
function writtenDate(date: Date): Cell {
  const written = new Date(Math.round(date.getTime() / 1000) * 1000).toJSON();
  if (!written) return new Error("holds a number too large for its date format");
  const [day = "", time] = written.slice(0, 19).split("T");
  if (day <= "1900" || day === "1904-01-01") return time;
  return time === "00:00:00" ? day : `${day} ${time}`;
}

function cellAt(sheet: Sheet, row: number, column: number): Cell {
  const value = sheet.rows[row]?.[column];
  const details = sheet.cells?.get(`${row},${column}`);
  if (details?.type === "error") return new Error(`holds the spreadsheet error ${value}`);
  if (value === null && details?.formula !== undefined) {
    return new Error("holds a formula with no saved result: open the workbook in a spreadsheet program and save it");
  }
  if (value instanceof Date) return writtenDate(value);
  // The format 00000 is how a code keeps its leading zeros.
  const format = details?.style?.numFmt ?? "";
  const isCode = /^00+$/.test(format) && /^\d{1,15}$/.test(String(value));
  return isCode ? String(value).padStart(format.length, "0") : value;
}

function cellsOf(sheet: Sheet): Cell[][] {
  const rows = sheet.rows.map((values, row) => values.map((_, column) => cellAt(sheet, row, column)));
  // A cell merged down over several rows speaks for each of them.
  for (const { startRow, endRow, startCol } of sheet.merges ?? []) {
    for (const row of rows.slice(startRow + 1, endRow + 1)) row[startCol] = rows[startRow]?.[startCol];
  }
  return rows;
}

function* inBatches(rows: Cell[][]) {
  for (let start = 0; start < rows.length; start += BATCH_SIZE) yield rows.slice(start, start + BATCH_SIZE);
}

/** Reads the named sheet, or else the one visible sheet that has the header. */
export async function readWorkbook(input: Input, keyColumns: string[], wanted?: string): Promise<Grid> {
  const name = nameOf(input);
  const sheets = await readSheets(input);
  const namesOf = (some: Sheet[]) => some.map((sheet) => JSON.stringify(sheet.name)).join(", ");
  const candidates = sheets.filter((sheet) =>
    wanted ? sheet.name.toLowerCase() === wanted.toLowerCase() : !sheet.hidden && !sheet.veryHidden,
  );
  if (candidates.length === 0) throw invalid(`${name} has no such sheet. Give --sheet one of ${namesOf(sheets)}.`);

  const headerOf = (sheet: Sheet) => findHeader(sheet.rows as Cell[][], keyColumns);
  const tables = candidates.filter((sheet) => headerOf(sheet) >= 0);
  const [sheet] = tables;
  if (!sheet) throw invalid(`${noHeader(name, keyColumns)} For other columns use --map.`);
  if (tables.length > 1)
    throw invalid(`${name} has a table on the sheets ${namesOf(tables)}. Choose one with --sheet.`);
  return {
    name: `${name}, sheet ${sheet.name}`,
    headerIndex: headerOf(sheet),
    size: sheet.rows.length,
    batches: inBatches(cellsOf(sheet)),
  };
}
