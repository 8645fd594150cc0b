import pg from "pg";
import type { Sql } from "../db/sql.ts";
import { STEPS } from "./steps.ts";
import { parentsFirst, type RowTable } from "./table.ts";
import { valueSql } from "./values.ts";

/** The steps of one subject and action that are yet to be written, with every field that any of them changes. */
interface Group {
  subject: string;
  action: string;
  fields: string[];
}

const UNWRITTEN = "s.action IS NOT NULL AND s.written IS NULL AND ($1::text IS NULL OR s.id = $1)";

export const readGroups = (tx: Sql, id?: string) =>
  tx.query<Group>(
    `SELECT subject, action, coalesce(array_agg(DISTINCT field) FILTER (WHERE field IS NOT NULL), '{}') AS fields
     FROM ${STEPS} s LEFT JOIN unnest(fields) field ON true WHERE ${UNWRITTEN} GROUP BY 1, 2`,
    [id],
  );

function writeSql(table: RowTable, { subject, action, fields }: Group, condition: string): string {
  const { sql, writable, matchSql, idSql, documentSql } = table;
  const chosen = `s.action = '${action}' AND ${UNWRITTEN} AND ${condition}`;
  if (action === "delete") {
    return `DELETE FROM ${sql} r USING ${STEPS} s WHERE ${matchSql} AND ${chosen} RETURNING s.id, 'null'::jsonb AS document`;
  }
  const returning = `RETURNING ${idSql} AS id, ${documentSql} AS document`;
  if (action === "update") {
    const assignments = writable
      .filter(({ field }) => fields.includes(field))
      .map(
        (column) => `${column.sql} = CASE WHEN ${pg.escapeLiteral(column.field)} = ANY (s.fields)
          THEN ${valueSql(column, "s.target")} ELSE r.${column.sql} END`,
      );
    return `UPDATE ${sql} r SET ${assignments} FROM ${STEPS} s WHERE ${matchSql} AND ${chosen} ${returning}`;
  }
  const values = writable.map(
    (column) => `CASE WHEN s.target ? ${pg.escapeLiteral(column.field)} THEN ${valueSql(column, "s.target")}
      ELSE (${column.defaultSql ?? "NULL"})::${column.castType} END`,
  );
  return `INSERT INTO ${sql} AS r (${writable.map((column) => column.sql)}) OVERRIDING SYSTEM VALUE
    SELECT ${values} FROM ${STEPS} s WHERE s.subject = ${pg.escapeLiteral(subject)} AND ${chosen} ${returning}`;
}

/**
 * Writes all steps that are left, or one of them, in a single statement. Postgres checks foreign keys and runs cascades
 * when a statement ends, so cycles and self-references need no order. Unique indexes and BEFORE triggers do not wait:
 * for them, deletes come first and inserts last, with parents deleted after their children and inserted before.
 */
export async function writeSteps(tx: Sql, tables: RowTable[], id?: string): Promise<void> {
  const groups = await readGroups(tx, id);
  const ordered = parentsFirst(tables);
  const writes = ["delete", "update", "insert"].flatMap((action) =>
    (action === "delete" ? ordered.toReversed() : ordered).flatMap((table) =>
      groups
        .filter((group) => group.subject === table.subject && group.action === action)
        .map((group) => ({ table, group })),
    ),
  );
  if (!writes.length) return;
  const parts = writes.map(({ table, group }, index) => {
    const afterPrevious = index ? `(SELECT count(*) FROM write_${index - 1}) >= 0` : "true";
    return `write_${index} AS (${writeSql(table, group, afterPrevious)})`;
  });
  const written = writes.map((_, index) => `TABLE write_${index}`).join(" UNION ALL ");
  await tx.query(
    `WITH ${parts} UPDATE ${STEPS} s SET written = done.document FROM (${written}) done WHERE s.id = done.id`,
    [id],
  );
}
