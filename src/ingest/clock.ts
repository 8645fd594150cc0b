import type { Database } from "../db/database.ts";
import { databaseTime, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { pruneEvents } from "../feed/prune.ts";
import { publishPending } from "../feed/publish.ts";
import { Routine } from "../feed/routine.ts";
import { CATALOGUE_SUBJECTS } from "../records/document.ts";
import type { Instant } from "../records/time.ts";
import { reconcileAltered } from "../tracking/reconcile.ts";
import {
  advance,
  advanceBatch,
  CLOCK_BATCH,
  type ClockScope,
  IN_SCOPE,
  TIMED_COLUMNS,
  type Timed,
} from "./clock-batch.ts";

const PASS_EVERY_MS = 1_000;
const FULL_PASS_EVERY_MS = 3_600_000;
/** Most of a batch is Postgres updating indexes, on one core. */
const LANES = 3;

export interface ClockReport {
  changed: number;
  closingSoon: number;
}

export type Transact = <Result>(work: (tx: Sql) => Promise<Result>) => Promise<Result>;

/** Moves every due record on, a batch per transaction. A backlog is shared between `lanes` transactions at a time. */
export async function clockPass(transact: Transact, scope: ClockScope, lanes = 1): Promise<ClockReport> {
  const report = { changed: 0, closingSoon: 0 };
  for (const subject of CATALOGUE_SUBJECTS) {
    const tookFullBatch = async () => {
      const batch = await transact((tx) => advanceBatch(tx, subject, scope));
      report.changed += batch.changed;
      report.closingSoon += batch.closingSoon;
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

/** Reads every record, and makes those due whose due time is wrong, as after a change of settings. */
async function findOverlooked(db: Database, at: Instant): Promise<void> {
  for (const subject of CATALOGUE_SUBJECTS) {
    for (let after: string | undefined = ""; after !== undefined; ) {
      const records: (Timed & { warned: boolean | null })[] = await db.lookup(
        `SELECT ${TIMED_COLUMNS}, CASE WHEN r.status = 'open' THEN
           (SELECT true FROM tidemark.warning w WHERE w.record_id = r.id AND w.closes_at = r.closes_at::timestamptz) END AS warned
         FROM tidemark.${subject} r WHERE r.id > $1 ORDER BY r.id LIMIT ${CLOCK_BATCH}`,
        [after],
      );
      const overlooked = records.filter((record) => {
        if (record.dueAt && record.dueAt <= at) return false;
        const next = advance(record, at, db.settings.closingSoonMs);
        return next.moves || (next.warns && !record.warned) || next.dueAt !== record.dueAt;
      });
      if (overlooked.length) {
        await db.query(
          `UPDATE tidemark.${subject} SET due_at = 'epoch'
           WHERE id = ANY (ARRAY(SELECT id FROM tidemark.${subject} WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED))`,
          [overlooked.map(({ id }) => id)],
        );
      }
      after = records[CLOCK_BATCH - 1]?.id;
    }
  }
}

function passOn(db: Database, at?: Instant): Promise<ClockReport> {
  const transact: Transact = (work) => db.background.transaction(work, { deadlineMs: db.deadlineFor("batch") });
  return clockPass(transact, { at, closingSoonMs: db.settings.closingSoonMs }, db.isEmbedded ? 1 : LANES);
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
  await findOverlooked(db, at ?? now);
  const report = await passOn(db, at);
  for (const problem of await reconcileAltered(db)) onProblem(problem);
  await publishPending(db);
  return { ...report, pruned: await pruneEvents(db, db.settings.retentionMs) };
}

const ANYTHING_DUE = `SELECT ${CATALOGUE_SUBJECTS.map(
  (subject) => `EXISTS (SELECT FROM tidemark.${subject} r WHERE r.due_at <= now() AND ${IN_SCOPE})`,
).join(" OR ")} AS due`;

/** Runs the clock in the background. Row locks keep the clocks of several nodes off each other's records. */
export function startClock(db: Database, onError: (error: unknown) => void): Routine[] {
  const duePass = async () => {
    const [row] = await db.prompt.lookup<{ due: boolean }>(ANYTHING_DUE, [null]);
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
  return [new Routine(duePass, onError), new Routine(fullPass, onError)];
}
