import type { Sql } from "../db/sql.ts";

/** A column that a tracked table's documents hold. */
export interface ServedColumn {
  /** Its name in documents. */
  name: string;
  /** The name of a built-in type under any domain, or `enum` or `other`. For an array, that of its elements. */
  type: string;
  isArray: boolean;
  /** From 1. */
  keyPosition: number | null;
}

/** In the table's order. None if the table is gone or no longer tracked. */
export const readServedColumns = (sql: Sql, subject: string) =>
  sql.query<ServedColumn>(
    `SELECT c.field AS name, base.kind = 'array' AS "isArray", c.key_position AS "keyPosition",
       CASE base.kind WHEN 'array' THEN (tidemark.base_type(base.element)).kind ELSE base.kind END AS type
     FROM tidemark.tracking t, tidemark.columns_of(t, tidemark.find_table(t.id)) c, tidemark.base_type(c.type) base
     WHERE t.subject = $1 AND c.role = 'served' ORDER BY c.number`,
    [subject],
  );
