import type { Database } from "../db/database.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { writeAs } from "../history/writer.ts";
import { checkSourceId } from "../records/normalise.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { addMs, type Instant } from "../records/time.ts";
import { WriteIndexer } from "../search/index/indexer.ts";
import { countLive, forgetAbsences, removeAbsent } from "./absence.ts";
import { hasPassedDates, settleSource } from "./clock-batch.ts";
import type { ImportOptions, ImportRun } from "./import-run.ts";
import { noteListed } from "./last-listed.ts";
import type { Listing } from "./listing.ts";
import type { CatalogueReport } from "./report.ts";
import { preferIndexes } from "./rows.ts";
import { CREATE_LISTED } from "./write-batch.ts";
import { writeEntries } from "./write-entries.ts";

export type { ImportOptions, RecordOutcome } from "./import-run.ts";

export const emptyReport = (): CatalogueReport => ({ created: 0, updated: 0, unchanged: 0, removed: 0, restored: 0 });

/** Creates the source if it is new, and makes other imports of it wait for this transaction. */
async function claimSource(tx: Sql, { source, subject: named }: Pick<ImportOptions, "source" | "subject">) {
  checkSourceId(source);
  const [known] = await tx.query<{ subject: string }>("SELECT subject FROM tidemark.source WHERE id = $1", [source]);
  const subject = catalogueSubject(named ?? known?.subject ?? "subsidy");
  await tx.query("SELECT tidemark.admit($1, $2)", [source, subject.name]);
  const times = await onlyRow(
    tx.query<{ lastImportAt: Instant | null; now: Instant }>(
      `SELECT last_import_at AS "lastImportAt", tidemark.transaction_start() AS now
       FROM tidemark.source WHERE id = $1 FOR NO KEY UPDATE`,
      [source],
    ),
  );
  return { subject, ...times };
}

/** Writes a listing within the caller's transaction. */
export async function applyListing(tx: Sql, listing: Listing, options: ImportOptions, closingSoonMs: number) {
  const { source, complete, cause = "import" } = options;
  if (options.graceMs && !complete) throw invalid("A grace period applies to complete listings only. Add --complete.");
  const { subject, lastImportAt, now } = await claimSource(tx, options);
  const observedAt = options.observedAt ?? listing.observedAt;
  if (observedAt && observedAt > now)
    throw invalid(`The listing's time, ${observedAt}, is in the future; it is now ${now}.`);
  if (observedAt && lastImportAt && observedAt < lastImportAt) {
    throw invalid(`The listing's time, ${observedAt}, is before the last import of ${source}, at ${lastImportAt}.`);
  }

  const at = observedAt ?? now;
  await preferIndexes(tx);
  const scope = { source, at, closingSoonMs };
  const mustSettle = await hasPassedDates(tx, subject.name, scope);
  // Up to just before, so that the listing's own versions are the ones in force at its time.
  if (mustSettle) await settleSource(tx, subject.name, { ...scope, at: addMs(at, -1) });
  await writeAs(tx, { cause, validFrom: observedAt });
  await tx.query(CREATE_LISTED);
  const report = emptyReport();
  const run: ImportRun = { tx, subject, options, at, isBackdated: !!observedAt, closingSoonMs, report, skippedIds: [] };
  const held = complete ? await countLive(run) : 0;
  const indexer = options.dryRun ? undefined : new WriteIndexer(tx, subject.name);
  const written = () => report.created + report.updated + report.removed + report.restored;
  // A listing writes each record once, but the clock may write it again.
  const listed = await writeEntries(run, listing.entries, () => (mustSettle ? undefined : indexer?.keepUp(written())));
  if (options.needsValidRecord && listed > 0 && run.skippedIds.length >= listed) {
    throw invalid("Every record was skipped, so nothing was imported.");
  }
  await forgetAbsences(run);
  await noteListed(run);
  if (complete) await removeAbsent(run, held, listed);
  if (mustSettle) await settleSource(tx, subject.name, scope);
  await tx.query(
    "UPDATE tidemark.source SET last_import_at = $2 WHERE id = $1 AND coalesce(last_import_at < $2, true)",
    [source, at],
  );
  await options.onWritten?.(tx, at);
  await indexer?.finish(written());
  return report;
}

/** Imports a listing in one transaction, and returns once its events are published. */
export async function importListing(db: Database, listing: Listing, options: ImportOptions): Promise<CatalogueReport> {
  const report = await db.transaction((tx) => applyListing(tx, listing, options, db.settings.closingSoonMs), options);
  if (!options.dryRun) await publishPending(db);
  return report;
}
