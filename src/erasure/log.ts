import type { Database } from "../db/database.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { Instant } from "../records/time.ts";

/** What an erasure takes out of history. */
export interface Target {
  subject: string;
  /** Null for every record of the subject. */
  recordId: string | null;
  /** Null for the whole record. */
  fields: string[] | null;
}

export interface Erasure extends Target {
  id: number;
  erasedAt: Instant;
  actor: string;
  reason: string;
  /** How many versions held what was erased. */
  versions: number;
  /** False while a tracked table's column is still being taken out. */
  finished: boolean;
  liftedAt: Instant | null;
  liftedBy: string | null;
  liftReason: string | null;
}

const COLUMNS = `id, erased_at AS "erasedAt", actor, reason, subject, record_id AS "recordId", fields, versions,
  NOT EXISTS (SELECT FROM tidemark.redaction r WHERE r.erasure = erasure.id) AS finished,
  lifted_at AS "liftedAt", lifted_by AS "liftedBy", lift_reason AS "liftReason"`;

/** The log takes its actor and reason from the transaction, as versions do. */
export async function requireReason(tx: Sql): Promise<void> {
  const { reason } = await onlyRow(tx.query<{ reason: string | null }>("SELECT tidemark.reason()"));
  if (!reason?.trim()) throw invalid("Give a reason (--reason), such as the number of the request. The log keeps it.");
}

export const logErasure = (tx: Sql, { subject, recordId, fields }: Target, versions: number) =>
  onlyRow(
    tx.query<Erasure>(
      `INSERT INTO tidemark.erasure (subject, record_id, fields, versions) VALUES ($1, $2, $3, $4) RETURNING ${COLUMNS}`,
      [subject, recordId, fields, versions],
    ),
  );

/** The entry that an erasure would get, with the id 0. */
export async function previewErasure(tx: Sql, target: Target, versions: number): Promise<Erasure> {
  const author = await onlyRow(
    tx.query<Pick<Erasure, "erasedAt" | "actor" | "reason">>(
      `SELECT tidemark.transaction_start() AS "erasedAt", tidemark.actor(), tidemark.reason()`,
    ),
  );
  return { id: 0, ...author, ...target, versions, finished: true, liftedAt: null, liftedBy: null, liftReason: null };
}

export const readErasure = (sql: Sql, id: number) =>
  onlyRow(sql.query<Erasure>(`SELECT ${COLUMNS} FROM tidemark.erasure WHERE id = $1`, [id]));

/** Oldest first. Without a limit, all of them. */
export const readErasures = (sql: Sql, afterId = 0, limit: number | null = null) =>
  sql.query<Erasure>(`SELECT ${COLUMNS} FROM tidemark.erasure WHERE id > $1 ORDER BY id LIMIT $2`, [afterId, limit]);

/** Lets later writes record again what an erasure kept out. History stays without it. */
export const liftErasure = (db: Database, id: string) =>
  db.transaction(async (tx) => {
    await requireReason(tx);
    await tx.query("SET LOCAL tidemark.redacting = on");
    const [lifted] = await tx.query<Erasure>(
      `UPDATE tidemark.erasure SET lifted_at = tidemark.transaction_start(), lifted_by = tidemark.actor(),
         lift_reason = tidemark.reason()
       WHERE id = $1 AND lifted_at IS NULL RETURNING ${COLUMNS}`,
      [/^\d{1,9}$/.test(id) ? id : null],
    );
    if (!lifted) throw invalid(`No erasure ${JSON.stringify(id)} is in force. \`tidemark erase --list\` shows them.`);
    if (!lifted.finished)
      throw invalid(`Erasure ${id} has not finished. A running server or tidemark tick finishes it.`);
    return lifted;
  });
