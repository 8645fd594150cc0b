// What a statement needs of the place that its rows come from: the live tables, or history at an instant.
import { Parameters } from "../db/sql.ts";
import { conjunctsOf, type Filter, filterSql, NO_ROW } from "./filter.ts";
import type { TableColumn, TrackedTable } from "./model.ts";
import type { OrderTerm } from "./order.ts";
import type { RowSql } from "./row-sql.ts";
import { readValue } from "./values.ts";

/** A value that a column must equal, as SQL: in its type, and as documents spell it. */
export interface Match {
  column: TableColumn;
  typed: string;
  text: string;
}

/** Which rows of a table are wanted. */
export interface Search {
  table: TrackedTable;
  alias: string;
  matches: Match[];
  filter: Filter;
  /** Only the rows that those of a join table refer to. `matches` then name that table's row. */
  through?: Search;
  /** Set if only the first so many in an order are read. `limit` is SQL. */
  first?: { order: OrderTerm[]; limit: string };
  /** Whether only their number is read. */
  isCount?: boolean;
}

export interface Source {
  /** The FROM and WHERE clauses that give a search's rows under its alias. */
  clauses(search: Search): string;
  row(table: TrackedTable, alias: string): RowSql & { id: string };
  canBeNull(table: TrackedTable, column: TableColumn): boolean;
  /** A row's `VersionCell`, as JSON. */
  version(table: TrackedTable, alias: string): string;
  /** Whether the table still is as the model says. */
  isAsModelled(table: TrackedTable): string;
}

/**
 * The number of a row's version in the caller's history, and its size. If writes to the row still wait in the inbox,
 * that is the version before them, and its stored number and their transactions follow.
 */
export type VersionCell = [version: number | null, size: number | null, stored?: number | null, waiting?: string[]];

/** What a caller may read. */
export interface RowAccess {
  /** What the caller's rows hold, by field. Undefined if it gets all rows, and null if none. Throws for a hidden table. */
  valuesOf(table: TrackedTable): Record<string, string> | null | undefined;
  /** For a stored version under this alias: whether it is in the caller's history, and its number there. */
  ownVersion(table: TrackedTable, alias: string, parameters: Parameters): { condition: string; version: string };
}

/** From the best to the worst: reads few rows, reads only ranges of indexes, or needs a plan for its own values. */
const PLANS = ["short", "indexed", "custom"] as const;
export type PlanKind = (typeof PLANS)[number];

/** What the parts of one statement share. */
export class Draft {
  readonly parameters = new Parameters();
  readonly tables = new Set<TrackedTable>();
  /** Common table expressions. */
  readonly shared = new Set<string>();
  readonly access: RowAccess;
  plan: PlanKind = "short";
  #aliases = 0;

  constructor(access: RowAccess) {
    this.access = access;
  }

  alias(): string {
    return `r${++this.#aliases}`;
  }

  needs(plan: PlanKind): void {
    if (PLANS.indexOf(plan) > PLANS.indexOf(this.plan)) this.plan = plan;
  }

  /** What a row must meet: a search's filter and the caller's access. `parts` are those that an index can serve. */
  restrict({ table, filter }: Search): { parts: Filter[]; sql(row: RowSql): string } {
    this.tables.add(table);
    const values = this.access.valuesOf(table);
    const own = Object.entries(values ?? {}).map(([field, value]) => {
      const column = table.columns.find((served) => served.field === field);
      const isValue = column && readValue(column.type, column.type.kind === "int" ? Number(value) : value) === value;
      return isValue ? ({ column, operator: "eq", value } as const) : undefined;
    });
    const parts = [...conjunctsOf(filter), ...(values === null ? [NO_ROW] : own.map((part) => part ?? NO_ROW))];
    return {
      parts,
      sql: (row) =>
        [
          filterSql({ and: parts }, row, this.parameters),
          // A claim must be spelt as the value is, even where its type takes other spellings for equal.
          ...own.flatMap((part) =>
            part ? `${row.text(part.column)} COLLATE "C" = ${this.parameters.add(part.value)}::text` : [],
          ),
        ].join(" AND "),
    };
  }
}
