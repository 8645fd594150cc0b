import { onlyRow, type Sql } from "../db/sql.ts";
import { lastVersionSql } from "../history/version.ts";
import { writeAs } from "../history/writer.ts";
import type { Instant } from "../records/time.ts";
import { preferIndexes, SERVED_COLUMNS, type Served } from "./rows.ts";

export const CLOCK_BATCH = 2_000;

export interface ClockScope {
  /** Instead of the present. */
  at?: Instant;
  /** One source, even while it replays. Otherwise every source that does not. */
  source?: string;
  closingSoonMs: number;
}

/** With the source in `$1`. */
export const IN_SCOPE = `coalesce(r.source = $1, r.source <> ALL (ARRAY(
  SELECT id FROM tidemark.source WHERE replaying_until > clock_timestamp())))`;

/** Where the row `r` stands at `$2`, or at its last version if that is later. `$3` is how early closing_soon fires. */
const SCHEDULE = `(SELECT next.* FROM (SELECT max(valid_from) AS valid_from FROM ${lastVersionSql("r.id")} last) v,
  tidemark.schedule(r.declared_status, r.application_window, greatest($2, v.valid_from), $3) next)`;

/** `due_at` from a `tidemark.schedule` named `next`, once a closing_soon that is due at `$2` has fired. */
export const DUE_AFTER_WARNING = "least(next.changes_at, CASE WHEN next.warns_at > $2 THEN next.warns_at END)";

/** The triggers give each date that has passed a version of its own. */
const advanceSql = (subject: string, dueAt: string) =>
  `UPDATE tidemark.${subject} r SET (status, application_window, due_at) =
     (SELECT next.status, next.application_window, ${dueAt} FROM ${SCHEDULE} next)`;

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

/**
 * Moves one batch of a subject's records on: those named, or else those that are due.
 * Records that another writer holds wait for a later pass.
 */
export async function advanceBatch(tx: Sql, subject: string, scope: ClockScope, ids?: string[]) {
  const at = await writeAs(tx, { cause: "date_passed", validFrom: scope.at });
  await preferIndexes(tx);
  const due = await tx.query<Served>(
    `SELECT ${SERVED_COLUMNS} FROM tidemark.${subject} r WHERE ${ids ? "r.id = ANY ($2)" : "r.due_at <= $2"} AND ${IN_SCOPE}
     ORDER BY r.due_at LIMIT ${CLOCK_BATCH} FOR UPDATE OF r SKIP LOCKED`,
    [scope.source, ids ?? at],
  );
  if (!due.length) return { seen: 0, changed: 0, closingSoon: 0 };

  const before = new Map(due.map((record) => [record.id, record]));
  const advanced = await tx.query<Served & { warns: boolean | null }>(
    `${advanceSql(subject, DUE_AFTER_WARNING)} WHERE r.id = ANY ($1) RETURNING ${SERVED_COLUMNS},
       r.status = 'open' AND tidemark.warns_at(r.closes_at, $3) <= $2 AS warns`,
    [[...before.keys()], at, scope.closingSoonMs],
  );
  const warnings = advanced.filter(({ warns }) => warns);
  const [warned] = await tx.query<{ count: number }>(WARN, [
    warnings.map(({ id }) => id),
    warnings.map(({ closesAt }) => closesAt),
    at,
  ]);
  const moved = advanced.filter(
    ({ id, status, closesAt }) => status !== before.get(id)?.status || closesAt !== before.get(id)?.closesAt,
  );
  return { seen: due.length, changed: moved.length, closingSoon: warned?.count ?? 0 };
}

const PASSED = "r.source = $1 AND r.due_at <= $2 AND tidemark.changes_at(r.status, r.application_window) <= $2";

/** Whether any of a source's records has a date to settle. Those stay locked until the transaction ends. */
export async function hasPassedDates(tx: Sql, subject: string, { source, at }: Required<ClockScope>) {
  const text = `SELECT count(*) FROM (SELECT FROM tidemark.${subject} r WHERE ${PASSED} FOR UPDATE) locked`;
  return (await onlyRow(tx.query<{ count: number }>(text, [source, at]))).count > 0;
}

/** Moves a source's records on to an instant. It leaves closing_soon to the clock, as the instant may be long past. */
export async function settleSource(tx: Sql, subject: string, { source, at, closingSoonMs }: Required<ClockScope>) {
  await writeAs(tx, { cause: "date_passed", validFrom: at });
  const advance = advanceSql(subject, "least(next.changes_at, next.warns_at)");
  await tx.query(`${advance} WHERE ${PASSED}`, [source, at, closingSoonMs]);
}
