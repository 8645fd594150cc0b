import { invalid, messageOf, TidemarkError } from "../../errors.ts";
import type { Cell } from "./cell.ts";
import { quoted } from "./conventions.ts";
import { columnKey, columnList } from "./header.ts";
import type { Readers } from "./values.ts";

/** A fault of the whole file, which skipping rows cannot mend. */
export class ColumnError extends TidemarkError {
  constructor(message: string) {
    super("INVALID_PARAMETER", message);
  }
}

/** Finds a column's position by any spelling of its name. An exact one wins over others, unless `isExactEnough` is false. */
export function columnFinder(tableName: string, header: string[]) {
  const positions = new Map<string, number>();
  return (column: string, isExactEnough = true): number => {
    const known = positions.get(column);
    if (known !== undefined) return known;
    const isExact = isExactEnough && header.includes(column);
    const isSame = (name: string) => name && (isExact ? name === column : columnKey(name) === columnKey(column));
    const position = header.findIndex(isSame);
    if (position < 0) throw new ColumnError(`${tableName} has no column ${quoted(column)}. ${columnList(header)}`);
    if (header.findLastIndex(isSame) !== position) {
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

  cell(column: string): Cell {
    return this.#cells[this.#columns.positionOf(column)];
  }

  #read<Kind extends keyof Readers<Cell>>(kind: Kind, column: string) {
    const cell = this.cell(column);
    try {
      return this.#columns.values[kind](cell) as ReturnType<Readers<Cell>[Kind]>;
    } catch (error) {
      throw invalid(`${column}: ${messageOf(error)}`);
    }
  }

  text(column: string) {
    return this.#read("text", column);
  }
  prose(column: string) {
    return this.#read("prose", column);
  }
  url(column: string) {
    return this.#read("url", column);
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
