// Postgres checks a unique index row by row, so updates that end in a valid state can still clash on the way.
import pg from "pg";
import { sqlStateOf } from "../db/failures.ts";
import type { Sql } from "../db/sql.ts";
import { STEPS } from "./steps.ts";
import { columnNamesSql, fieldsSql, type RowColumn, type RowTable } from "./table.ts";
import { valueSql } from "./values.ts";
import { readGroups, writeSteps } from "./write-statement.ts";

const CLASHES = ["23505", "23P01"];

/** Gives the broken constraint's error, if there is one, and then leaves nothing of the work. */
async function attempt(tx: Sql, work: () => Promise<unknown>): Promise<unknown> {
  await tx.query("SAVEPOINT attempt");
  try {
    await work();
  } catch (error) {
    if (!/^2[23]/.test(sqlStateOf(error))) throw error;
    await tx.query("ROLLBACK TO attempt; RELEASE attempt");
    return error;
  }
  await tx.query("RELEASE attempt");
  return undefined;
}

const UNIQUE_INDEXES = `SELECT DISTINCT ${columnNamesSql("indrelid", "indkey::int2[]")} AS names, indnullsnotdistinct AS "nullsClash"
  FROM pg_index WHERE coalesce(pg_partition_root(indrelid), indrelid) = $1::oid AND indisunique AND indimmediate`;

const STEP_PAST: Record<string, string> = {
  ...Object.fromEntries(["int2", "int4", "int8", "float4", "float8", "numeric", "date"].map((kind) => [kind, "1"])),
  ...Object.fromEntries(["timestamp", "timestamptz"].map((kind) => [kind, "interval '1 second'"])),
};

/** SQL for a value that no row has or is to get, for the step `s` at `s.place`. Undefined if none can be made up. */
function spareValueSql(table: RowTable, column: RowColumn, nullsClash: boolean): string | undefined {
  const { oid, foreignKeys, subject } = table;
  if (foreignKeys.some(({ to, referenced }) => to === oid && referenced.includes(column.name))) return undefined;
  if (column.isNullable && !nullsClash) return "NULL";
  if (foreignKeys.some(({ from, columns }) => from === oid && columns.includes(column.name))) return undefined;
  if (["text", "varchar", "bpchar", "uuid"].includes(column.kind))
    return `md5(gen_random_uuid()::text)::${column.baseType}`;
  const step = STEP_PAST[column.kind];
  const highestTarget = `SELECT max(${valueSql(column, "target")}) FROM ${STEPS} WHERE subject = ${pg.escapeLiteral(subject)}`;
  return step && `greatest((SELECT max(${column.sql}) FROM ${table.sql}), (${highestTarget})) + s.place::int * ${step}`;
}

/** Gives rows a spare value in each unique index that they move in, as whoever swapped two values had to. */
async function moveAside(tx: Sql, tables: RowTable[]): Promise<void> {
  for (const { subject, action, fields } of await readGroups(tx)) {
    const table = tables.find((candidate) => candidate.subject === subject);
    if (!table || action !== "update") continue;
    for (const { names, nullsClash } of await tx.query<{ names: string[]; nullsClash: boolean }>(UNIQUE_INDEXES, [
      table.oid,
    ])) {
      const changing = table.writable.filter(({ name, field }) => names.includes(name) && fields.includes(field));
      const column = changing.find((candidate) => spareValueSql(table, candidate, nullsClash));
      if (!column) continue;
      await tx.query(
        `WITH moving AS (
           UPDATE ${STEPS} SET fields = fields || $2::text WHERE subject = $1 AND fields && ${fieldsSql(changing)} AND target ? $2 RETURNING *)
         UPDATE ${table.sql} r SET ${column.sql} = ${spareValueSql(table, column, nullsClash)}
         FROM (SELECT *, row_number() OVER () AS place FROM moving) s WHERE ${table.matchSql}`,
        [subject, column.field],
      );
    }
  }
}

/** Finds by trial an order for the updates, which also suits partial and expression indexes and exclusion constraints. */
async function updateOneByOne(tx: Sql, tables: RowTable[]): Promise<void> {
  let waiting = await tx.query<{ id: string }>(
    `SELECT id FROM ${STEPS} WHERE action = 'update' ORDER BY length(id), id`,
  );
  for (let before = Infinity; waiting.length < before; ) {
    before = waiting.length;
    const failed = [];
    for (const step of waiting) if (await attempt(tx, () => writeSteps(tx, tables, step.id))) failed.push(step);
    // Rows that each wait for the next all succeed backwards.
    waiting = failed.reverse();
  }
}

/** Writes the steps, with as little preparation as their unique constraints allow. */
export async function writeAroundClashes(tx: Sql, tables: RowTable[]): Promise<void> {
  const failure = await attempt(tx, () => writeSteps(tx, tables));
  if (!failure) return;
  if (!CLASHES.includes(sqlStateOf(failure))) throw failure;
  for (const preparations of [[moveAside], [updateOneByOne], [moveAside, updateOneByOne]]) {
    const failed = await attempt(tx, async () => {
      for (const prepare of [...preparations, writeSteps]) await prepare(tx, tables);
    });
    if (!failed) return;
  }
  throw failure;
}
