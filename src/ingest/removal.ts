import type { Database } from "../db/database.ts";
import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { lastVersionSql, Version, type VersionRow, versionColumns } from "../history/version.ts";
import { writeAs } from "../history/writer.ts";
import { isCatalogueSubject, sourceOf } from "../records/document.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { type Instant, later } from "../records/time.ts";
import { insertRows, lockStored, type Stored } from "./rows.ts";

async function lastVersion(tx: Sql, id: string): Promise<Version> {
  const [last] = await tx.query<VersionRow>(`SELECT ${versionColumns()} FROM ${lastVersionSql("$1::text")} v`, [id]);
  if (!last) throw invalid(`There is no record ${JSON.stringify(id)}. Give its full id, as <source>:<key>.`);
  return new Version(id, last);
}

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

/** Changes one record in a transaction, and gives its last version once that is published. */
async function changeRecord(
  db: Database,
  id: string,
  change: (tx: Sql, subject: CatalogueSubject, stored: Stored) => Promise<void>,
): Promise<Version> {
  const last = await db.transaction(async (tx) => {
    const { subject: name } = await lastVersion(tx, id);
    if (!isCatalogueSubject(name)) throw invalid(`${id} is a row of a tracked table. Change it there, with SQL.`);
    await tx.query("SELECT tidemark.admit($1, $2)", [sourceOf(name, id), name]);
    // A removed record has no row to lock, so an import that may be restoring it is waited for here.
    await tx.query("SELECT FROM tidemark.source WHERE id = $1 FOR NO KEY UPDATE", [sourceOf(name, id)]);
    // One at a time, or two records could each become the other's duplicate.
    await tx.query("SELECT pg_advisory_xact_lock(hashtext('tidemark.removal'))");
    const subject = catalogueSubjects[name];
    const stored = (await lockStored(tx, subject, [id])).get(id);
    if (!stored || stored.removal === "erased") throw invalid(`${id} was erased, and nothing is left of it to change.`);
    await change(tx, subject, stored);
    return lastVersion(tx, id);
  });
  await publishPending(db);
  return last;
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
