import type { Sql } from "../db/sql.ts";
import { lastVersionSql, type Removal } from "../history/version.ts";
import type { CatalogueDocument, Status } from "../records/document.ts";
import { scheduleAt, warningAt, withSchedule } from "../records/status.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import type { Instant } from "../records/time.ts";

/** A row of a catalogue table: a document, and what is kept outside it. */
export interface Row {
  document: CatalogueDocument;
  declaredStatus: Status;
  dueAt: Instant | null;
  listedHash?: string;
}

export interface Stored {
  id: string;
  version: number;
  validFrom: Instant;
  removal: Removal | null;
  declaredStatus: Status;
  document: CatalogueDocument;
}

export const earliest = (...instants: (Instant | undefined)[]) =>
  instants.filter((instant) => instant !== undefined).sort()[0] ?? null;

/** The row for a document with its declared status, as it stands at an instant. */
export function rowAt(declared: CatalogueDocument, at: Instant, closingSoonMs: number): Row {
  const schedule = scheduleAt(declared.status, declared.application_window, at);
  return {
    document: withSchedule(declared, schedule),
    declaredStatus: declared.status,
    dueAt: earliest(schedule.changesAt, warningAt(schedule, closingSoonMs)),
  };
}

export const asDeclared = ({ document, declaredStatus }: Stored): CatalogueDocument => ({
  ...document,
  status: declaredStatus,
});

/** The condition on an id column for the records of the source in a placeholder. It reads the primary key. */
export const ofSource = (column: string, source: string) =>
  `${column} > ${source} || ':' AND ${column} < ${source} || ';'`;

/** The last versions of records, removed ones too. Their rows stay locked until the transaction ends. */
export async function lockStored(tx: Sql, { name }: CatalogueSubject, ids: string[]): Promise<Map<string, Stored>> {
  if (!ids.length) return new Map();
  // On its own, so that the read sees what a writer that held a lock committed.
  await tx.query(
    `SELECT count(*) FROM (SELECT FROM tidemark.${name} WHERE id = ANY ($1) ORDER BY id FOR UPDATE) locked`,
    [ids],
  );
  const stored = await tx.query<Stored>(
    `SELECT wanted.id, v.version, v.valid_from AS "validFrom", v.removal, v.document,
       coalesce(v.declared_status, (SELECT declared_status FROM tidemark.${name} r WHERE r.id = wanted.id)) AS "declaredStatus"
     FROM unnest($1::text[]) wanted (id), LATERAL ${lastVersionSql("wanted.id")} v`,
    [ids],
  );
  return new Map(stored.map((record) => [record.id, record]));
}

const columnsOf = ({ fields }: CatalogueSubject, prefix = "") =>
  [...fields.filter((field) => field !== "id"), "declared_status", "due_at", "listed_hash"]
    .map((column) => prefix + column)
    .join(", ");

const rowsJson = (rows: Row[]) =>
  JSON.stringify(
    rows.map((row) => ({
      ...row.document,
      declared_status: row.declaredStatus,
      due_at: row.dueAt,
      listed_hash: row.listedHash,
    })),
  );

/** A removed record has no row to lock, so another writer may insert it first. `theirs` is what becomes of that row. */
export async function insertRows(tx: Sql, subject: CatalogueSubject, rows: Row[], theirs: "replace" | "keep") {
  if (!rows.length) return;
  const replace = `UPDATE SET (${columnsOf(subject)}) = (${columnsOf(subject, "excluded.")})`;
  await tx.query(
    `INSERT INTO tidemark.${subject.name} (id, ${columnsOf(subject)})
     SELECT id, ${columnsOf(subject)} FROM jsonb_populate_recordset(NULL::tidemark.${subject.name}, $1)
     ON CONFLICT (id) DO ${theirs === "keep" ? "NOTHING" : replace}`,
    [rowsJson(rows)],
  );
}

export async function updateRows(tx: Sql, subject: CatalogueSubject, rows: Row[]): Promise<void> {
  if (!rows.length) return;
  await tx.query(
    `UPDATE tidemark.${subject.name} r SET (${columnsOf(subject)}) = (${columnsOf(subject, "given.")})
     FROM jsonb_populate_recordset(NULL::tidemark.${subject.name}, $1) given WHERE r.id = given.id`,
    [rowsJson(rows)],
  );
}

/** Bulk writes outrun the planner's statistics, so their joins are held to index look-ups. */
export const preferIndexes = (tx: Sql) =>
  tx.query("SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off");
