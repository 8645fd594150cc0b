import { sqlStateOf } from "../db/failures.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid, messageOf, TidemarkError } from "../errors.ts";
import { findTable, type Table, tableWithOid } from "./table.ts";

export type DateRole = "created_at" | "updated_at";

/** A column as `track` left it. */
export interface TrackedColumn {
  /** Its name in documents. */
  field: string;
  name: string;
  number: number;
  /** A column is `added` if it came after `track` last ran. */
  role: "served" | "ignored" | "added" | DateRole;
  key_position: number | null;
  dates_parent: boolean;
}

export interface Tracking {
  id: number;
  subject: string;
  isPublic: boolean;
  tableName: string;
  /** Null once the table or its triggers are gone. */
  tableOid: number | null;
  /** Those that the table still has, under their present names. */
  columns: TrackedColumn[];
  /** Whether the schema has changed since the table was last reconciled. */
  isStale: boolean;
}

/** The SQL for a table's present shape. `tidemark.layout` describes the fields. */
export type Layout = Record<
  | "shape"
  | "changed"
  | "rekeyed"
  | "dates_on_insert"
  | "old_id"
  | "id"
  | "touched"
  | "touched_as_written"
  | "was_changed",
  string
> &
  Record<DateRole | "obstacle", string | null> & { has_parents: boolean };

export const readTrackings = (sql: Sql) =>
  sql.query<Tracking>(
    `SELECT id, subject, public AS "isPublic", table_name AS "tableName", relation::oid AS "tableOid",
       CASE WHEN relation IS NULL THEN columns
         ELSE (SELECT jsonb_agg(to_jsonb(c) - 'type' - 'is_generated') FROM tidemark.columns_of(t, relation) c) END AS columns,
       relation IS NULL OR fingerprint IS DISTINCT FROM tidemark.fingerprint(relation) AS "isStale"
     FROM tidemark.tracking t JOIN tidemark.subject ON name = subject, tidemark.find_table(id) relation ORDER BY id`,
  );

export const readLayout = (sql: Sql, id: number, { oid }: Table) =>
  onlyRow(sql.query<Layout>("SELECT *, tidemark.shape($1, $2) FROM tidemark.layout_of($1, $2)", [id, oid]));

/** Finds a tracked table by its subject or by any spelling of its name. It has no `table` if that was dropped. */
export async function findTracked(sql: Sql, name: string): Promise<{ tracking: Tracking; table?: Table }> {
  const trackings = await readTrackings(sql);
  const named = trackings.find(({ subject }) => subject === name);
  const table = named ? await tableWithOid(sql, named.tableOid) : await findTable(sql, name);
  const tracking = named ?? trackings.find(({ tableOid }) => tableOid === table?.oid);
  if (!tracking) throw invalid(`${table?.sql} is not tracked. Start with tidemark track.`);
  return { tracking, table };
}

/** The application's writes queue up behind a wait for a table's lock, so that wait is kept short. */
export const LIMIT_LOCK_WAITS = "SET LOCAL lock_timeout = '10s'";

/** One change of tracking at a time. */
export const beginChange = (tx: Sql) =>
  tx.query(`SELECT pg_advisory_xact_lock(hashtext('tidemark.tracking')); ${LIMIT_LOCK_WAITS}`);

export function explainRefusal(error: unknown): never {
  if (sqlStateOf(error) === "42501") {
    throw invalid(`This database role lacks a privilege (${messageOf(error)}). Nothing was changed.`);
  }
  if (sqlStateOf(error) !== "55P03") throw error;
  throw new TidemarkError("UNAVAILABLE", "Another transaction keeps the table locked. Nothing was changed. Try again.");
}
