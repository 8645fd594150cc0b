import type { Database } from "../db/database.ts";
import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { writeAs } from "../history/writer.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { type Instant, later } from "../records/time.ts";
import { changeRecord, lastVersion } from "./change-record.ts";
import { insertRows, type Stored } from "./rows.ts";

/** Puts removed records back, as they stand by now. */
export async function reinstate(
  tx: Sql,
  subject: CatalogueSubject,
  removed: Stored[],
  at: Instant,
  closingSoonMs: number,
) {
  const rows = removed.map(({ document, declaredStatus, validFrom }) => ({
    document,
    declaredStatus,
    at: later(at, validFrom),
  }));
  await insertRows(tx, subject, rows, closingSoonMs, "keep");
}

async function checkCanonical(tx: Sql, subject: string, id: string, canonicalId: string): Promise<void> {
  if (canonicalId === id)
    throw invalid(`${id} cannot be a duplicate of itself. Name the record to keep as duplicateOf.`);
  const canonical = await lastVersion(tx, canonicalId);
  if (canonical.subject !== subject)
    throw invalid(`${canonicalId} is not a ${subject}. Name a ${subject} as duplicateOf.`);
  for (let next = canonical.canonicalId; next; next = (await lastVersion(tx, next)).canonicalId) {
    if (next === id) throw invalid(`${canonicalId} is itself a duplicate of ${id}. Restore it first.`);
  }
  if (canonical.removal && canonical.removal !== "duplicate") {
    throw invalid(`${canonicalId} is removed. Restore it first, or leave duplicateOf out.`);
  }
}

export const removeRecord = (db: Database, id: string, canonicalId?: string) =>
  changeRecord(db, id, async (tx, subject, stored) => {
    if (canonicalId !== undefined) await checkCanonical(tx, subject.name, id, canonicalId);
    else if (stored.removal) return;
    const at = await writeAs(tx, { cause: "api", removal: canonicalId ? "duplicate" : "deleted", canonicalId });
    // Only a DELETE makes a removal, so to change the reason the row comes back within this transaction.
    if (stored.removal) await reinstate(tx, subject, [stored], at, db.settings.closingSoonMs);
    await tx.query(`DELETE FROM tidemark.${subject.name} WHERE id = $1`, [id]);
  });

export const restoreRecord = (db: Database, id: string) =>
  changeRecord(db, id, async (tx, subject, stored) => {
    if (stored.removal)
      await reinstate(tx, subject, [stored], await writeAs(tx, { cause: "api" }), db.settings.closingSoonMs);
  });
