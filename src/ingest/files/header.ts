import type { Cell } from "./values.ts";

/** A sheet's cells, in batches of rows. Row numbers count from the first batch. */
export interface Grid {
  /** The file, and the sheet of a workbook. */
  name: string;
  /** The header is in the first batch. */
  batches: AsyncIterable<Cell[][]> | Iterable<Cell[][]>;
  headerIndex: number;
  /** The number of rows, if the file states it. */
  size?: number;
}

/** How many rows of titles and notes may stand above the header. */
export const MAX_ROWS_ABOVE = 100;

/** What two spellings of one column share: case, spaces, dots, dashes and underscores don't count. */
export const columnKey = (name: Cell) =>
  String(name ?? "")
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s._-]/g, "");

/** The header is the first row that names every key column; -1 without one. */
export const findHeader = (rows: Cell[][], keyColumns: string[]) =>
  rows.slice(0, MAX_ROWS_ABOVE + 1).findIndex((row) => {
    const names = row.map(columnKey);
    return keyColumns.every((column) => names.includes(columnKey(column)));
  });

export const noHeader = (name: string, keyColumns: string[]) =>
  `${name} has no header row with ${keyColumns.map((column) => `a column ${JSON.stringify(column)}`).join(" and ")}.`;
