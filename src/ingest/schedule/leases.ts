// The rows of tidemark.pull_schedule. Each step is one statement, by the database's clock, so it works behind a pooler.
import { randomUUID } from "node:crypto";
import type { Sql } from "../../db/sql.ts";

/** How long a pull stays with a node that has stopped renewing it. */
export const LEASE_MS = 30_000;
/** How long a schedule outlives the last node that had it in its config. */
const FORGET_AFTER = "interval '5 minutes'";

export interface Schedule {
  id: string;
  everyMs: number;
}

const MS = "interval '1 millisecond'";
const IS_FREE = "(leased_until > now()) IS NOT TRUE";

/** After `failures` in a row: a minute, doubling up to the interval or an hour, whichever is longer. */
const backOff = (failures: string) =>
  `least(least(every_ms, 60000) * 2 ^ least(${failures} - 1, 30), greatest(every_ms, 3600000)) * ${MS}`;

/** A restart neither pulls again nor ends a back-off, but a shorter interval applies at once. */
export const saveSchedule = (db: Sql, { id, everyMs }: Schedule) =>
  db.query(
    `INSERT INTO tidemark.pull_schedule AS s (source, every_ms, next_pull_at)
     SELECT id, $2::bigint, coalesce(last_pull_at + $2::bigint * ${MS}, now()) FROM tidemark.source WHERE id = $1
     ON CONFLICT (source) DO UPDATE SET every_ms = excluded.every_ms, configured_at = now(),
       next_pull_at = CASE WHEN s.every_ms = excluded.every_ms THEN s.next_pull_at ELSE excluded.next_pull_at END`,
    [id, everyMs],
  );

/** Drops the schedules of other sources. A node that still has one saves it again. */
export const dropOtherSchedules = (db: Sql, ids: string[], when: "now" | "once forgotten") =>
  db.query(
    `DELETE FROM tidemark.pull_schedule
     WHERE source <> ALL ($1) AND ${IS_FREE} AND ($2 OR configured_at < now() - ${FORGET_AFTER})`,
    [ids, when === "now"],
  );

/** Milliseconds until a pull can be claimed. Infinite for a disabled source, and undefined without a schedule. */
export async function timeToPull(db: Sql, id: string): Promise<number | undefined> {
  const [found] = await db.query<{ enabled: boolean; ms: number }>(
    `WITH noted AS (
       UPDATE tidemark.pull_schedule SET configured_at = now() WHERE source = $1 AND configured_at < now() - ${FORGET_AFTER} / 3)
     SELECT enabled, date_part('epoch', greatest(next_pull_at, leased_until) - now()) * 1000 AS ms
     FROM tidemark.pull_schedule JOIN tidemark.source ON id = source WHERE source = $1`,
    [id],
  );
  return found && (found.enabled ? found.ms : Infinity);
}

/** Gives a lease to one caller, if a pull is due. It counts as failed until it ends, in case it ends its node. */
export async function claim(db: Sql, id: string): Promise<string | undefined> {
  const [claimed] = await db.query<{ lease: string }>(
    `UPDATE tidemark.pull_schedule SET lease = $2, leased_until = now() + ${LEASE_MS} * ${MS},
       failures = failures + 1, next_pull_at = now() + ${backOff("failures + 1")}
     WHERE source = $1 AND next_pull_at <= now() AND ${IS_FREE} RETURNING lease`,
    [id, randomUUID()],
  );
  return claimed?.lease;
}

/** False if another node has taken over. */
export async function renew(db: Sql, lease: string): Promise<boolean> {
  const text = `UPDATE tidemark.pull_schedule SET leased_until = now() + ${LEASE_MS} * ${MS} WHERE lease = $1 RETURNING 1`;
  return (await db.query(text, [lease])).length > 0;
}

const ENDINGS = {
  succeeded: { failures: "0", wait: `every_ms * ${MS}` },
  failed: { failures: "failures", wait: backOff("failures") },
  stopped: { failures: "failures - 1", wait: "interval '0'" },
};

export function release(db: Sql, lease: string, ending: keyof typeof ENDINGS, leastWaitMs = 0) {
  const { failures, wait } = ENDINGS[ending];
  return db.query(
    `UPDATE tidemark.pull_schedule SET lease = NULL, leased_until = NULL, failures = ${failures},
       next_pull_at = now() + greatest(${wait}, $2::float8 * ${MS}) WHERE lease = $1`,
    [lease, leastWaitMs],
  );
}
