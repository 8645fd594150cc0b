import type { Database } from "../db/database.ts";
import { databaseTime, onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { pruneEvents } from "../feed/publish/prune.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { CATALOGUE_SUBJECTS } from "../records/document.ts";
import type { Instant } from "../records/time.ts";
import { PollingLoop } from "../runtime/polling-loop.ts";
import { reconcileAltered } from "../tracking/reconcile.ts";
import { advanceBatch, CLOCK_BATCH, type ClockScope, DUE_AFTER_WARNING, IN_SCOPE } from "./clock-batch.ts";

const PASS_EVERY_MS = 1_000;
const FULL_PASS_EVERY_MS = 3_600_000;
/** Most of a batch is Postgres updating indexes, on one core. */
const LANES = 3;

export interface ClockReport {
  changed: number;
  closingSoon: number;
}

function addTo(report: ClockReport, { changed, closingSoon }: ClockReport): void {
  report.changed += changed;
  report.closingSoon += closingSoon;
}

export type Transact = <Result>(work: (tx: Sql) => Promise<Result>) => Promise<Result>;

/** Moves every due record on, a batch per transaction. A backlog is shared between `lanes` transactions at a time. */
export async function clockPass(transact: Transact, scope: ClockScope, lanes = 1): Promise<ClockReport> {
  const report = { changed: 0, closingSoon: 0 };
  for (const subject of CATALOGUE_SUBJECTS) {
    const tookFullBatch = async () => {
      const batch = await transact((tx) => advanceBatch(tx, subject, scope));
      addTo(report, batch);
      return batch.seen === CLOCK_BATCH;
    };
    const lane = async () => {
      while (await tookFullBatch());
    };
    if (!(await tookFullBatch())) continue;
    // No lane outlives a pass that fails.
    const running = Array.from({ length: lanes }, lane);
    await Promise.allSettled(running);
    await Promise.all(running);
  }
  return report;
}

const inBackground =
  (db: Database): Transact =>
  (work) =>
    db.background.transaction(work, { deadlineMs: db.deadlineFor("batch") });

const passOn = (db: Database, at?: Instant) =>
  clockPass(inBackground(db), { at, closingSoonMs: db.settings.closingSoonMs }, db.isEmbedded ? 1 : LANES);

const overlookedSql = (subject: string) => `
  SELECT CASE count(*) WHEN ${CLOCK_BATCH} THEN max(r.id) END AS last, json_agg(r.id) FILTER (WHERE
      (next.status, next.application_window, ${DUE_AFTER_WARNING}) IS DISTINCT FROM (r.status, r.application_window, r.due_at)
      OR next.warns_at <= $2 AND (
        SELECT true FROM tidemark.warning w WHERE w.record_id = r.id AND w.closes_at = r.closes_at::timestamptz) IS NULL
    ) AS ids
  FROM (SELECT * FROM tidemark.${subject} WHERE id > $1 ORDER BY id LIMIT ${CLOCK_BATCH}) r,
    tidemark.schedule(r.declared_status, r.application_window, greatest($2, r.updated_at), $3) next`;

/** Reads every record, and moves those on whose due time is wrong, as after a change of settings. Adds to `report`. */
async function advanceOverlooked(db: Database, at: Instant | undefined, report: ClockReport): Promise<void> {
  const { closingSoonMs } = db.settings;
  const checkedAt = at ?? (await databaseTime(db));
  for (const subject of CATALOGUE_SUBJECTS) {
    for (let after: string | null = ""; after !== null; ) {
      const { last, ids }: { last: string | null; ids: string[] | null } = await onlyRow(
        db.lookup(overlookedSql(subject), [after, checkedAt, closingSoonMs]),
      );
      if (ids) addTo(report, await inBackground(db)((tx) => advanceBatch(tx, subject, { at, closingSoonMs }, ids)));
      after = last;
    }
  }
}

/**
 * The full pass: looks at every record and tracked table, prunes old events, and returns once its own are published.
 * `onProblem` hears of each tracked table that needs a person.
 */
export async function tick(
  db: Database,
  at?: Instant,
  onProblem: (problem: string) => void = console.error,
): Promise<ClockReport & { pruned: number }> {
  const now = await databaseTime(db);
  if (at && at > now) throw invalid(`The clock cannot run ahead: ${at} is in the future, and it is now ${now}.`);
  const report = await passOn(db, at);
  await advanceOverlooked(db, at, report);
  for (const problem of await reconcileAltered(db)) onProblem(problem);
  await publishPending(db);
  return { ...report, pruned: await pruneEvents(db, db.settings.retentionMs) };
}

const ANYTHING_DUE = `SELECT ${CATALOGUE_SUBJECTS.map(
  (subject) => `EXISTS (SELECT FROM tidemark.${subject} r WHERE r.due_at <= now() AND ${IN_SCOPE})`,
).join(" OR ")} AS due`;

/** Runs the clock in the background. Row locks keep the clocks of several nodes off each other's records. */
export function startClock(db: Database, onError: (error: unknown) => void): PollingLoop[] {
  const duePass = async () => {
    const [row] = await db.control.lookup<{ due: boolean }>(ANYTHING_DUE, [null]);
    if (row?.due) await passOn(db);
    return PASS_EVERY_MS;
  };
  let started = false;
  const fullPass = async () => {
    if (started) await tick(db, undefined, onError);
    // The first one waits a minute, so that a node that starts is not busy with it.
    const pauseMs = started ? FULL_PASS_EVERY_MS : 60_000;
    started = true;
    return pauseMs;
  };
  return [new PollingLoop(duePass, onError), new PollingLoop(fullPass, onError)];
}
