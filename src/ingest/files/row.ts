import { invalid, messageOf, TidemarkError } from "../../errors.ts";
import { quoted } from "./conventions.ts";
import { columnKey } from "./header.ts";
import type { Cell, Readers } from "./values.ts";

/** A fault of the whole file, which skipping rows cannot mend. */
export class ColumnError extends TidemarkError {
  constructor(message: string) {
    super("INVALID_PARAMETER", message);
  }
}

/** Finds a column's position by any spelling of its name. */
export function columnFinder(tableName: string, header: string[]): (column: string) => number {
  const positions = new Map<string, number>();
  const keys = header.map(columnKey);
  return (column) => {
    const known = positions.get(column);
    if (known !== undefined) return known;
    const position = keys.indexOf(columnKey(column));
    if (position < 0) {
      const names = header.filter(Boolean).map(quoted).join(", ");
      throw new ColumnError(`${tableName} has no column ${quoted(column)}. It has ${names}.`);
    }
    if (keys.lastIndexOf(columnKey(column)) !== position) {
      throw new ColumnError(`${tableName} has the column ${quoted(column)} twice. Remove or rename one.`);
    }
    positions.set(column, position);
    return position;
  };
}

interface Columns {
  positionOf: (column: string) => number;
  values: Readers<Cell>;
}

/** One row of a spreadsheet, read by column name. An error starts with the column. */
export class SheetRow implements Readers<string> {
  readonly #cells: Cell[];
  readonly #columns: Columns;

  constructor(cells: Cell[], columns: Columns) {
    this.#cells = cells;
    this.#columns = columns;
  }

  #read<Kind extends keyof Readers<Cell>>(kind: Kind, column: string) {
    const cell = this.#cells[this.#columns.positionOf(column)];
    try {
      return this.#columns.values[kind](cell) as ReturnType<Readers<Cell>[Kind]>;
    } catch (error) {
      throw invalid(`${column}: ${messageOf(error)}`);
    }
  }

  text(column: string) {
    return this.#read("text", column);
  }
  key(column: string) {
    return this.#read("key", column);
  }
  number(column: string) {
    return this.#read("number", column);
  }
  decimal(column: string) {
    return this.#read("decimal", column);
  }
  boolean(column: string) {
    return this.#read("boolean", column);
  }
  instant(column: string) {
    return this.#read("instant", column);
  }
  deadline(column: string) {
    return this.#read("deadline", column);
  }
  list(column: string) {
    return this.#read("list", column);
  }
  json(column: string) {
    return this.#read("json", column);
  }
}
