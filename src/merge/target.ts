import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { type Column, columnNamed, readColumns, type Table } from "../tracking/table.ts";
import { findTracked, readLayout } from "../tracking/tracking.ts";

export interface TargetColumn extends Column {
  /** Its name in SQL, in the table `r` and in the stage `s`. */
  held: string;
  staged: string;
  /** The condition that the two differ. */
  differs: string;
  isIgnored: boolean;
  isInId: boolean;
}

/** A tracked table, as a merge sees it. */
export interface Target {
  table: Table;
  /** Those that a source may give. */
  columns: TargetColumn[];
  unwritable: string[];
  /** The natural key. */
  key: TargetColumn[];
  /** The expression for the id of `r`. */
  id: string;
}

export async function readTarget(sql: Sql, name: string, keyNames: string[]): Promise<Target> {
  const { tracking, table } = await findTracked(sql, name);
  if (!table) throw invalid(`The table of ${tracking.subject}, or its triggers, are gone. Run tidemark track again.`);
  const { id, obstacle } = await readLayout(sql, tracking.id, table);
  if (obstacle) throw invalid(`${table.sql} gets no versions while ${obstacle}. Mend that, and run tidemark track.`);
  const comparisons = await sql.query<{ number: number; held: string; staged: string; differs: string }>(
    `SELECT attnum AS number, held, staged,
       tidemark.differ_sql(format('%s::%s', held, type), format('%s::%s', staged, type), base) AS differs
     FROM pg_attribute, format('r.%I', attname) held, format('s.c%s', attnum) staged,
       tidemark.base_type(atttypid), format_type(base, -1) type
     WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped`,
    [table.oid],
  );
  const all = (await readColumns(sql, table)).map((column) => {
    const { role, key_position } = columnNamed(table, tracking.columns, column.name);
    const comparison = comparisons.find(({ number }) => number === column.number) as (typeof comparisons)[number];
    const isWritable = !column.isGenerated && role !== "created_at" && role !== "updated_at";
    return { ...column, ...comparison, isIgnored: role === "ignored", isInId: key_position !== null, isWritable };
  });
  const key = keyNames.map((keyName) => columnNamed(table, all, keyName));
  if (!key.length) throw invalid("A merge needs the columns of its natural key.");
  const unfit = key.find(({ isWritable, kind }) => !isWritable || kind === "json");
  if (unfit) throw invalid(`${unfit.name} cannot be in the natural key: it is json, or set by the database.`);
  return {
    table,
    columns: all.filter(({ isWritable }) => isWritable),
    unwritable: all.filter(({ isWritable }) => !isWritable).map((column) => column.name),
    key,
    id,
  };
}
