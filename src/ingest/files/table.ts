import { type Conventions, quoted } from "./conventions.ts";
import { readCsv } from "./csv.ts";
import type { Grid } from "./header.ts";
import type { Input } from "./input.ts";
import { columnFinder, SheetRow } from "./row.ts";
import { type Cell, valueReaders } from "./values.ts";

export interface TableOptions extends Conventions {
  format: "csv" | "tsv" | "xlsx";
  /** The header is the first row that names them all. */
  keyColumns: string[];
  delimiter?: string;
  sheet?: string;
}

interface TableRow {
  row: SheetRow;
  /** Such as `calls.csv, row 12`, numbered as a spreadsheet shows it. */
  place: string;
  /** Set when the cells do not line up with the header, so that none of them can be trusted. */
  problem?: string;
}

export interface Table extends Pick<Grid, "name" | "size"> {
  /** As the header spells them. */
  columns: string[];
  rows: AsyncIterable<TableRow[]>;
}

const isBlank = (cell: Cell) => cell === null || cell === undefined || (typeof cell === "string" && cell.trim() === "");
const nameIn = (cell: Cell) => String(cell ?? "").trim();

/** Opens CSV, TSV or xlsx as rows of named cells. Blank rows and repeats of the header are left out. */
export async function openTable(input: Input, options: TableOptions): Promise<Table> {
  const { name, headerIndex, size, batches } =
    options.format === "xlsx"
      ? await (await import("./xlsx.ts")).readWorkbook(input, options.keyColumns, options.sheet)
      : await readCsv(input, options.keyColumns, options.delimiter);
  const remaining = (async function* () {
    yield* batches;
  })();
  const top: Cell[][] = (await remaining.next()).value ?? [];
  const header = Array.from(top[headerIndex] ?? [], nameIn);
  const width = header.findLastIndex(Boolean) + 1;
  const columns = { positionOf: columnFinder(name, header), values: valueReaders(options) };

  function problemOf(cells: Cell[]) {
    if (options.format !== "xlsx" && (cells.length > header.length || cells.length < width)) {
      const advice = cells.length < width ? "Is it cut short?" : "Put quotes around a value that holds the separator.";
      return `has ${cells.length} cells where the header has ${header.length}. ${advice}`;
    }
    const stray = cells.findIndex((cell, position) => !header[position] && !isBlank(cell));
    if (stray < 0) return undefined;
    return `holds ${quoted(nameIn(cells[stray]))} in column ${stray + 1}, which has no name in the header`;
  }

  let rowNumber = headerIndex + 1;
  function named(batch: Cell[][]) {
    const rows: TableRow[] = [];
    for (const cells of batch) {
      rowNumber++;
      if (cells.every(isBlank) || header.every((column, position) => column === nameIn(cells[position]))) continue;
      rows.push({ row: new SheetRow(cells, columns), place: `${name}, row ${rowNumber}`, problem: problemOf(cells) });
    }
    return rows;
  }

  async function* rows() {
    yield named(top.slice(headerIndex + 1));
    for await (const batch of remaining) yield named(batch);
  }

  return { name, size, columns: header.filter(Boolean), rows: rows() };
}
