import { onlyRow } from "../db/sql.ts";
import { lastVersionSql } from "../history/version.ts";
import { addMs, type Instant } from "../records/time.ts";
import { deletedFromListing } from "./exported-version.ts";
import { checkFollows, count, type ImportRun } from "./import-run.ts";
import { isRemovableSql } from "./last-listed.ts";
import { guardMassRemoval } from "./mass-removal.ts";
import { ofSource } from "./rows.ts";

/** The records of the source in `$1` that are open or announced at `$2`, which may be the very instant of a deadline. */
const IS_LIVE = `${ofSource("r.id", "$1")} AND ${isRemovableSql("r.status")}
  AND ((r.due_at <= $2) IS NOT TRUE OR tidemark.status_at(r.status, r.application_window, $2) <> 'closed')`;

/** The number of records that a complete listing could remove. */
export async function countLive({ tx, subject, options, at }: ImportRun): Promise<number> {
  const text = `SELECT count(*) FROM tidemark.${subject.name} r WHERE ${IS_LIVE}`;
  return (await onlyRow(tx.query<{ count: number }>(text, [options.source, at]))).count;
}

/** A record that any listing names is no longer absent. */
export async function forgetAbsences({ tx, options, skippedIds }: ImportRun): Promise<void> {
  await tx.query("INSERT INTO pg_temp.listed (id) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING", [
    skippedIds.filter(Boolean),
  ]);
  await tx.query(
    `DELETE FROM tidemark.absence a
     WHERE ${ofSource("a.record_id", "$1")} AND (SELECT true FROM pg_temp.listed WHERE id = a.record_id)`,
    [options.source],
  );
}

/** Removes the live records that a complete listing lacks, once their grace period is over. */
export async function removeAbsent(run: ImportRun, held: number, listed: number): Promise<void> {
  const { tx, subject, options, at } = run;
  if (run.skippedIds.includes(undefined)) {
    return options.onSkipped?.("Nothing was removed: a skipped record has no readable id, so any record may be it.");
  }
  const lacking = await tx.query<{ id: string; since: Instant | null; validFrom: Instant; recordedAt: Instant }>(
    `SELECT r.id, (SELECT since FROM tidemark.absence WHERE record_id = r.id),
       v.valid_from AS "validFrom", v.recorded_at AS "recordedAt"
     FROM tidemark.${subject.name} r LEFT JOIN LATERAL ${lastVersionSql("r.id")} v ON true
     WHERE ${IS_LIVE} AND (SELECT true FROM pg_temp.listed WHERE id = r.id) IS NULL
     FOR UPDATE OF r`,
    [options.source, at],
  );
  const absent = deletedFromListing(run, lacking);
  const newlyAbsent = absent.filter(({ since }) => !since).map(({ id }) => id);
  if (!options.allowMassRemoval)
    guardMassRemoval({ listed, lacking: newlyAbsent.length, held, created: run.report.created });

  const expired = absent.filter(({ since }) => addMs(since ?? at, options.graceMs ?? 0) <= at);
  for (const record of expired) {
    checkFollows(run, record);
    count(run, record.id, "removed");
  }
  await tx.query("INSERT INTO tidemark.absence SELECT unnest($1::text[]), $2", [newlyAbsent, at]);
  // A dry replay is one transaction, whose removals would otherwise take back its earlier listings' versions.
  if (options.dryRun) await tx.query("SELECT set_config('tidemark.wrote', '', true)");
  await tx.query(`DELETE FROM tidemark.${subject.name} WHERE id = ANY ($1)`, [expired.map(({ id }) => id)]);
}
