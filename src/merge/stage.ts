import { sqlStateOf } from "../db/failures.ts";
import type { Sql } from "../db/sql.ts";
import { invalid, messageOf } from "../errors.ts";
import type { SourceRow } from "./source.ts";
import type { Target, TargetColumn } from "./target.ts";
import { isJsonKind } from "./values.ts";

/** Has a column `c<number>` for each of the target's, and in `given` a 1 for each that the row gives. `padded` is as in `SourceRow`. */
export const STAGE = "pg_temp.tidemark_merge";

export interface Staged {
  count: number;
  hasPaddedKeys: boolean;
  /** The columns that any row gives, with the condition that `s` does, unless all do. */
  given: Map<TargetColumn, string | undefined>;
}

const isBadValue = (error: unknown) => /^(22|23|54)/.test(sqlStateOf(error));

function checkText(value: unknown, column: TargetColumn, place: string): void {
  if (typeof value !== "string" || (value.isWellFormed() && !value.includes("\0"))) return;
  throw invalid(`${place}: ${column.name}: holds a NUL or half a surrogate pair, which Postgres cannot store`);
}

/** Copies the source into a temporary table, so that Postgres has read every value before any is written. */
export async function stage(tx: Sql, target: Target, batches: AsyncIterable<SourceRow[]>): Promise<Staged> {
  const { columns, key } = target;
  const list = (item: (column: TargetColumn) => string) => columns.map(item).join(", ");
  await tx.query(`CREATE TEMP TABLE tidemark_merge (
    line bigint, place text, given text, padded text[], ${list((c) => `c${c.number} ${c.baseType}`)}) ON COMMIT DROP`);
  const insert = `INSERT INTO ${STAGE}
    SELECT line, place, given, padded, ${list((c) => `c${c.number}${isJsonKind(c.kind) ? `::${c.kind}` : ""}`)}
    FROM json_to_recordset($1) AS source (line bigint, place text, given text, padded text[],
      ${list((c) => `c${c.number} ${isJsonKind(c.kind) ? "text" : c.baseType}`)})`;
  const timesGiven = columns.map(() => 0);
  let count = 0;
  let hasPaddedKeys = false;

  function recordOf({ place, values, padded }: SourceRow) {
    const record: Record<string, unknown> = { line: ++count, place, given: "", padded };
    if (padded) hasPaddedKeys = true;
    columns.forEach((column, position) => {
      const value = values[position];
      if ((value ?? "") === "" && key.includes(column)) throw invalid(`${place}: ${column.name}: is required`);
      checkText(value, column, place);
      record.given += value === undefined ? "0" : "1";
      if (value === undefined) return;
      record[`c${column.number}`] = value;
      timesGiven[position] = (timesGiven[position] ?? 0) + 1;
    });
    return record;
  }

  async function refusalOf(records: object[]): Promise<string | undefined> {
    await tx.query("SAVEPOINT batch");
    try {
      await tx.query(insert, [JSON.stringify(records)]);
      await tx.query("RELEASE batch");
      return undefined;
    } catch (error) {
      if (!isBadValue(error)) throw error;
      await tx.query("ROLLBACK TO batch; RELEASE batch");
      return messageOf(error);
    }
  }

  /** Postgres does not say which row it refuses, so halve the batch until one is left. */
  async function load(records: Record<string, unknown>[]): Promise<void> {
    const refusal = await refusalOf(records);
    if (refusal === undefined) return;
    const [record = {}] = records;
    if (records.length > 1) {
      await load(records.slice(0, records.length >> 1));
      return load(records.slice(records.length >> 1));
    }
    for (const { name, number } of columns) {
      const cause = await refusalOf([{ [`c${number}`]: record[`c${number}`] }]);
      if (cause) throw invalid(`${record.place}: ${name}: ${cause}`);
    }
    throw invalid(`${record.place}: ${refusal}`);
  }

  for await (const batch of batches) await load(batch.map(recordOf));
  await tx.query(`ANALYZE ${STAGE} (${key.map(({ number }) => `c${number}`)})`);
  const given: Staged["given"] = new Map();
  columns.forEach((column, position) => {
    const times = timesGiven[position];
    if (times) given.set(column, times === count ? undefined : `substr(s.given, ${position + 1}, 1) = '1'`);
  });
  return { count, given, hasPaddedKeys };
}
