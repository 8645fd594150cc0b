import { onlyRow } from "../db/sql.ts";
import { lastVersionSql } from "../history/version.ts";
import type { ApplicationWindow, Status } from "../records/document.ts";
import { isLive, scheduleAt } from "../records/status.ts";
import { addMs, type Instant } from "../records/time.ts";
import { checkFollows, count, type ImportRun } from "./import-run.ts";
import { guardMassRemoval } from "./mass-removal.ts";
import { ofSource } from "./rows.ts";

/** A source's records that are open or announced at a listing's time, before it is written. */
export interface Live {
  count: number;
  /** Those whose rows still say so, because no clock has passed since their deadline. */
  lapsedIds: string[];
}

const SAYS_LIVE = `${ofSource("r.id", "$1")} AND r.status IN ('open', 'announced')`;

export async function findLive({ tx, subject, options, at }: ImportRun): Promise<Live> {
  const { total, due } = await onlyRow(
    tx.query<{ total: number; due: [string, Status, ApplicationWindow][] | null }>(
      `SELECT count(*) AS total,
         json_agg(json_build_array(id, declared_status, application_window)) FILTER (WHERE due_at <= $2) AS due
       FROM tidemark.${subject.name} r WHERE ${SAYS_LIVE}`,
      [options.source, at],
    ),
  );
  const lapsed = (due ?? []).filter(([, declared, window]) => !isLive(scheduleAt(declared, window, at).status));
  return { count: total - lapsed.length, lapsedIds: lapsed.map(([id]) => id) };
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
export async function removeAbsent(run: ImportRun, live: Live, listed: number): Promise<void> {
  const { tx, subject, options, at } = run;
  if (run.skippedIds.includes(undefined)) {
    return options.onSkipped?.("Nothing was removed: a skipped record has no readable id, so any record may be it.");
  }
  const absent = await tx.query<{ id: string; since: Instant | null; validFrom: Instant }>(
    `SELECT r.id, (SELECT since FROM tidemark.absence WHERE record_id = r.id),
       (SELECT valid_from FROM ${lastVersionSql("r.id")} v) AS "validFrom"
     FROM tidemark.${subject.name} r
     WHERE ${SAYS_LIVE} AND r.id <> ALL ($2) AND (SELECT true FROM pg_temp.listed WHERE id = r.id) IS NULL
     FOR UPDATE OF r`,
    [options.source, live.lapsedIds],
  );
  const newlyAbsent = absent.filter(({ since }) => !since).map(({ id }) => id);
  if (!options.allowMassRemoval) guardMassRemoval({ listed, lacking: newlyAbsent.length, held: live.count });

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
