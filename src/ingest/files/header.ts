import { TidemarkError } from "../../errors.ts";
import { type Cell, isBlank } from "./cell.ts";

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

export const nameIn = (cell: Cell) => String(cell ?? "").trim();

export const filledCount = (cells: Cell[]) => cells.filter((cell) => !isBlank(cell)).length;

/** Titles and notes fill few cells, so the header is likely the first row that is about as full as any. */
function likelyHeader(rows: Cell[][]): number {
  const counts = rows.map((cells) => filledCount([...new Set(cells)]));
  const most = Math.max(0, ...counts);
  return counts.findIndex((count) => count > most * 0.6);
}

/** The header is the first row that names every key column, or the likeliest if none is given; -1 without one. */
export function findHeader(rows: Cell[][], keyColumns: string[]): number {
  const top = rows.slice(0, MAX_ROWS_ABOVE + 1);
  if (keyColumns.length === 0) return likelyHeader(top);
  return top.findIndex((row) => {
    const names = row.map(columnKey);
    return keyColumns.every((column) => names.includes(columnKey(column)));
  });
}

const MAX_LISTED = 300;

export function columnList(columns: string[]): string {
  const names = columns.filter(Boolean).map((name) => JSON.stringify(name.slice(0, 200)));
  const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : "";
  return `It has ${names.slice(0, MAX_LISTED).join(", ") || "none"}${more}.`;
}

export class NoHeaderError extends TidemarkError {
  /** Those of the row that is likeliest to be the header. */
  readonly columns: string[];

  constructor(name: string, keyColumns: string[], likeliest: Cell[] = [], advice = "") {
    const columns = likeliest.map(nameIn).filter(Boolean);
    const keys = keyColumns.map((column) => `a column ${JSON.stringify(column)}`).join(" and ");
    super("INVALID_PARAMETER", `${name} has no header row${keys && ` with ${keys}`}. ${columnList(columns)}${advice}`);
    this.columns = columns;
  }
}
