import pg from "pg";
import { sqlStateOf } from "../db/failures.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { isForgottenId } from "../history/redaction.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { tableWithOid } from "../tracking/table.ts";
import { readTrackings } from "../tracking/tracking.ts";
import type { Target } from "./log.ts";

/** The values of a row's key, as its id spells them. Undefined if the id holds only their hash. */
function keyOf(subject: string, recordId: string, columnCount: number): string[] | undefined {
  const key = recordId.slice(subject.length + 1);
  try {
    const values = columnCount > 1 ? JSON.parse(key) : [key.startsWith('"') ? JSON.parse(key) : key];
    return values.length === columnCount ? values : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Whether a tracked table has the erased row, or any value in the erased columns. Tidemark never changes that table.
 * Null if it cannot tell: the table is no longer tracked, this role may not see all of it, or the id fits no key.
 */
export async function isStillInTable(sql: Sql, { subject, recordId, fields }: Target): Promise<boolean | null> {
  if (isCatalogueSubject(subject) || (recordId && isForgottenId(recordId))) return false;
  const tracking = (await readTrackings(sql)).find((candidate) => candidate.subject === subject);
  const table = tracking && (await tableWithOid(sql, tracking.tableOid));
  if (!tracking || !table) return null;
  const key = tracking.columns
    .filter(({ key_position }) => key_position && recordId)
    .sort((a, b) => (a.key_position as number) - (b.key_position as number));
  const values = recordId ? keyOf(subject, recordId, key.length) : [];
  if (!values) return null;

  const conditions = key.map(({ name }, index) => `${pg.escapeIdentifier(name)} = $${index + 2}`);
  if (fields) {
    const erased = tracking.columns.filter(({ name, field }) => fields.includes(name) || fields.includes(field));
    if (!erased.length) return false;
    conditions.push(`num_nonnulls(${erased.map(({ name }) => pg.escapeIdentifier(name))}) > 0`);
  }
  const text = `SELECT CASE WHEN EXISTS (SELECT FROM ${table.sql} WHERE ${conditions.join(" AND ")}) THEN true
    WHEN NOT row_security_active($1::oid) THEN false END AS holds`;
  try {
    return (await onlyRow(sql.query<{ holds: boolean | null }>(text, [table.oid, ...values]))).holds;
  } catch (error) {
    // The key has another type than it had, or the role may not read the table.
    if (/^(22|42501|42883)/.test(sqlStateOf(error))) return null;
    throw error;
  }
}
