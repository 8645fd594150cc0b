import type { Instant } from "../records/time.ts";
import type { StatementLimits } from "./statement-time.ts";

/** Somewhere to run SQL: the pool, or one transaction. Times come back as `Instant`, `bigint` as number. */
export interface Sql {
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
}

export interface Reader extends Sql {
  query<Row>(text: string, values?: unknown[], limits?: StatementLimits): Promise<Row[]>;
  /**
   * For a fixed statement whose every step is an index look-up. Where the connection allows, it is
   * planned once; planning takes longer than running it.
   */
  lookup<Row>(text: string, values?: unknown[], limits?: StatementLimits): Promise<Row[]>;
  /** For a look-up that reads few rows whatever the data, so that others can queue behind it. */
  shortLookup<Row>(text: string, values?: unknown[]): Promise<Row[]>;
}

/** The one row of a statement that always gives one. */
export async function onlyRow<Row>(rows: Promise<Row[]>): Promise<Row> {
  const [row] = await rows;
  if (row === undefined) throw new Error("The statement gave no row.");
  return row;
}

/** The present by the database's clock, which is the only one that dates anything. */
export const databaseTime = async (sql: Sql): Promise<Instant> =>
  (await onlyRow(sql.query<{ now: Instant }>("SELECT clock_timestamp() AS now"))).now;

/** Collects the values of a statement that is built in pieces. */
export class Parameters {
  readonly values: unknown[] = [];

  /** The placeholder for a value. */
  add(value: unknown): string {
    return `$${this.values.push(value)}`;
  }
}
