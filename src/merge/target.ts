import pg from "pg";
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

/** What JavaScript's `trim` takes off. */
const SPACES = pg.escapeLiteral(
  "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
);

type Comparison = Pick<TargetColumn, "held" | "staged" | "differs">;

/** A cell holds no empty text, spaces around a text or scale of a number. So one that shows the stored value leaves it be. */
function differsFromCell({ kind }: Column, { held, staged, differs }: Comparison): string {
  if (kind === "numeric") return `${held} IS DISTINCT FROM ${staged}`;
  if (!["text", "varchar", "bpchar", "citext"].includes(kind)) return differs;
  return `(${differs} AND nullif(btrim(${held}::text, ${SPACES}) COLLATE "C", '') IS DISTINCT FROM ${staged}::text)`;
}

export async function readTarget(sql: Sql, name: string, keyNames: string[], hasCells: boolean): Promise<Target> {
  const { tracking, table } = await findTracked(sql, name);
  if (!table) throw invalid(`The table of ${tracking.subject}, or its triggers, are gone. Run tidemark track again.`);
  const { id, obstacle } = await readLayout(sql, tracking.id, table);
  if (obstacle) throw invalid(`${table.sql} gets no versions while ${obstacle}. Mend that, and run tidemark track.`);
  const comparisons = await sql.query<Comparison & { number: number }>(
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
    const differs = hasCells ? differsFromCell(column, comparison) : comparison.differs;
    return {
      ...column,
      ...comparison,
      differs,
      isIgnored: role === "ignored",
      isInId: key_position !== null,
      isWritable,
    };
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
