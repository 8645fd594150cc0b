import type { Sql } from "../db/sql.ts";
import { lastVersionSql } from "../history/version.ts";
import { writeAs } from "../history/writer.ts";
import type { ApplicationWindow, Status } from "../records/document.ts";
import { scheduleAt, warningAt } from "../records/status.ts";
import { type Instant, later } from "../records/time.ts";
import { earliest, preferIndexes } from "./rows.ts";

export const CLOCK_BATCH = 2_000;

export interface ClockScope {
  /** Instead of the present. */
  at?: Instant;
  /** One source, even while it replays. Otherwise every source that does not. */
  source?: string;
  closingSoonMs: number;
}

export interface Timed {
  id: string;
  status: Status;
  declaredStatus: Status;
  window: ApplicationWindow;
  dueAt: Instant | null;
}

export const TIMED_COLUMNS = `r.id, r.status, r.declared_status AS "declaredStatus", r.application_window AS window, r.due_at AS "dueAt"`;

/** With the source in `$1`. */
export const IN_SCOPE = `coalesce(r.source = $1, r.source <> ALL (ARRAY(
  SELECT id FROM tidemark.source WHERE replaying_until > clock_timestamp())))`;

/** What the clock makes of a record at an instant. */
export function advance(record: Timed, at: Instant, closingSoonMs: number) {
  const schedule = scheduleAt(record.declaredStatus, record.window, at);
  const warnAt = warningAt(schedule, closingSoonMs);
  const warns = warnAt !== undefined && warnAt <= at;
  return {
    id: record.id,
    status: schedule.status,
    closesAt: schedule.closesAt,
    dueAt: earliest(schedule.changesAt, warns ? undefined : warnAt),
    warns,
    moves: schedule.status !== record.status || schedule.closesAt !== record.window.closes_at,
  };
}

// Each chunk is weighed by its documents, like those that the triggers queue.
const WARN = `
  WITH warned AS (
    INSERT INTO tidemark.warning SELECT * FROM unnest($1::text[], $2::timestamptz[]) ON CONFLICT DO NOTHING RETURNING record_id
  ), queued AS (
    INSERT INTO tidemark.pending (record_ids, versions, weight, closing_soon_at)
    SELECT array_agg(record_id), array_agg(version), sum(size + 500), at FROM (
      SELECT v.record_id, v.version, v.size, greatest($3, v.valid_from) AS at,
        sum(v.size + 500) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS chunk
      FROM warned, LATERAL ${lastVersionSql("warned.record_id")} v) weighed
    GROUP BY chunk, at
  )
  SELECT count(*) FROM warned`;

/** Moves one batch of a subject's due records on. Records that another writer holds wait for a later pass. */
export async function advanceBatch(tx: Sql, subject: string, scope: ClockScope) {
  const at = await writeAs(tx, { cause: "date_passed", validFrom: scope.at });
  await preferIndexes(tx);
  const due = await tx.query<Timed>(
    `SELECT ${TIMED_COLUMNS} FROM tidemark.${subject} r WHERE r.due_at <= $2 AND ${IN_SCOPE}
     ORDER BY r.due_at LIMIT ${CLOCK_BATCH} FOR UPDATE OF r SKIP LOCKED`,
    [scope.source, at],
  );
  if (!due.length) return { seen: 0, changed: 0, closingSoon: 0 };

  const lastVersions = await tx.query<{ validFrom: Instant }>(
    `SELECT (SELECT valid_from FROM ${lastVersionSql("due.id")} v) AS "validFrom" FROM unnest($1::text[]) due (id)`,
    [due.map(({ id }) => id)],
  );
  const advanced = due.map((record, index) =>
    advance(record, later(at, lastVersions[index]?.validFrom), scope.closingSoonMs),
  );
  await tx.query(
    `UPDATE tidemark.${subject} r SET status = next.status, due_at = next."dueAt",
       application_window = jsonb_strip_nulls(application_window || jsonb_build_object('closes_at', next."closesAt"))
     FROM json_to_recordset($1) next (id text, status text, "closesAt" text, "dueAt" timestamptz) WHERE r.id = next.id`,
    [JSON.stringify(advanced)],
  );
  const warnings = advanced.filter(({ warns }) => warns);
  const [warned] = await tx.query<{ count: number }>(WARN, [
    warnings.map(({ id }) => id),
    warnings.map(({ closesAt }) => closesAt),
    at,
  ]);
  return { seen: due.length, changed: advanced.filter(({ moves }) => moves).length, closingSoon: warned?.count ?? 0 };
}
