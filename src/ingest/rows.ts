import type { Sql } from "../db/sql.ts";
import { lastVersionSql, type Removal } from "../history/version.ts";
import type { CatalogueDocument, JsonObject, Status } from "../records/document.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import type { Instant } from "../records/time.ts";

/** What to write to a catalogue table. The status and `closes_at` that are served follow from it. */
export interface CatalogueRow {
  document: CatalogueDocument;
  declaredStatus: Status | null;
  /** The instant as of which it is written. */
  at: Instant;
  listedHash?: string;
}

/** What a written row's dates made of it. */
export interface Served {
  id: string;
  status: Status;
  closesAt: Instant | null;
}

export const SERVED_COLUMNS = `r.id, r.status, r.closes_at AS "closesAt"`;

export interface Stored {
  id: string;
  version: number;
  validFrom: Instant;
  removal: Removal | null;
  declaredStatus: Status | null;
  /** Null once it is removed, or written by anything but an import. */
  listedHash: string | null;
  document: CatalogueDocument;
}

export const asDeclared = ({ document, declaredStatus }: Stored): JsonObject => ({
  ...document,
  status: declaredStatus,
});

export function asServed(document: CatalogueDocument, { status, closesAt }: Served): CatalogueDocument {
  if (!closesAt) return { ...document, status };
  return { ...document, status, application_window: { ...document.application_window, closes_at: closesAt } };
}

/** The condition on an id column for the records of the source in a placeholder. It reads the primary key. */
export const ofSource = (column: string, source: string) =>
  `${column} > ${source} || ':' AND ${column} < ${source} || ';'`;

/** The last versions of records, removed ones too. */
export async function readStored(sql: Sql, { name }: CatalogueSubject, ids: string[]): Promise<Map<string, Stored>> {
  const stored = await sql.query<Stored>(
    `SELECT wanted.id, v.version, v.valid_from AS "validFrom", v.removal, v.document, r.listed_hash AS "listedHash",
       coalesce(v.declared_status, r.declared_status) AS "declaredStatus"
     FROM unnest($1::text[]) wanted (id) CROSS JOIN LATERAL ${lastVersionSql("wanted.id")} v
     LEFT JOIN LATERAL (SELECT declared_status, listed_hash FROM tidemark.${name} WHERE id = wanted.id OFFSET 0) r ON true`,
    [ids],
  );
  return new Map(stored.map((record) => [record.id, record]));
}

/** The same, with their rows locked until the transaction ends. */
export async function lockStored(tx: Sql, subject: CatalogueSubject, ids: string[]): Promise<Map<string, Stored>> {
  if (!ids.length) return new Map();
  // On its own, so that the read sees what a writer that held a lock committed.
  await tx.query(
    `SELECT count(*) FROM (SELECT FROM tidemark.${subject.name} WHERE id = ANY ($1) ORDER BY id FOR UPDATE) locked`,
    [ids],
  );
  return readStored(tx, subject, ids);
}

const SCHEDULED: Record<string, string> = {
  status: "next.status",
  application_window: "next.application_window",
  due_at: "least(next.changes_at, next.warns_at)",
};

const columnsOf = ({ fields }: CatalogueSubject) => [
  // `references` is a reserved word.
  ...fields.filter((field) => field !== "id").map((field) => (field in SCHEDULED ? field : `"${field}"`)),
  ...["declared_status", "due_at", "listed_hash"],
];

const valuesOf = (subject: CatalogueSubject) =>
  columnsOf(subject).map((column) => SCHEDULED[column] ?? `given.${column}`);

// Each row's instant travels as its `updated_at`, which is a column of the right type.
const givenSql = ({ name }: CatalogueSubject) => `jsonb_populate_recordset(NULL::tidemark.${name}, $1) given,
  tidemark.schedule(given.declared_status, given.application_window, given.updated_at, $2) next`;

const rowsJson = (rows: CatalogueRow[]) =>
  JSON.stringify(
    rows.map((row) => ({
      ...row.document,
      declared_status: row.declaredStatus,
      updated_at: row.at,
      listed_hash: row.listedHash,
    })),
  );

/** A removed record has no row to lock, so another writer may insert it first. `theirs` is what becomes of that row. */
export async function insertRows(
  tx: Sql,
  subject: CatalogueSubject,
  rows: CatalogueRow[],
  closingSoonMs: number,
  theirs: "replace" | "keep",
): Promise<Served[]> {
  if (!rows.length) return [];
  const columns = columnsOf(subject);
  const replace = `UPDATE SET (${columns}) = (${columns.map((column) => `excluded.${column}`)})`;
  return tx.query(
    `INSERT INTO tidemark.${subject.name} AS r (id, ${columns}) SELECT given.id, ${valuesOf(subject)} FROM ${givenSql(subject)}
     ON CONFLICT (id) DO ${theirs === "keep" ? "NOTHING" : replace} RETURNING ${SERVED_COLUMNS}`,
    [rowsJson(rows), closingSoonMs],
  );
}

export async function updateRows(
  tx: Sql,
  subject: CatalogueSubject,
  rows: CatalogueRow[],
  closingSoonMs: number,
): Promise<Served[]> {
  if (!rows.length) return [];
  return tx.query(
    `UPDATE tidemark.${subject.name} r SET (${columnsOf(subject)}) = (${valuesOf(subject)})
     FROM ${givenSql(subject)} WHERE r.id = given.id RETURNING ${SERVED_COLUMNS}`,
    [rowsJson(rows), closingSoonMs],
  );
}

/** Bulk writes outrun the planner's statistics, so their joins are held to index look-ups. */
export const preferIndexes = (tx: Sql) =>
  tx.query("SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off");
