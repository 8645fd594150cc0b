import { queueSql } from "../queue.ts";

// Every committed change of a record is pending, or an event, or counted as silent. So one snapshot tells them all.
const MOST_IDS = 500;

/** How far a reading of the database had come. */
export interface Reached {
  seq: number;
  snapshot: string;
  /** While it stays, no change has gone unnamed. */
  silentCount: number;
  /** Changes when Postgres starts, or recovers from a crash, which resets its statistics. */
  server: string;
}

export type Commits = Reached & { ids: string[] | null };

/** A `Commits`, from a feed row named `feed`, since the reading with the `seq` $3 and the `snapshot` $4. */
export const COMMITS_SQL = `feed.head_seq AS seq, pg_current_snapshot()::text AS snapshot,
  feed.silent_count AS "silentCount",
  concat(pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time()) AS server,
  CASE WHEN feed.head_seq = $3 AND pg_current_snapshot()::text = $4 THEN '[]'
    WHEN $3 >= feed.base_seq AND feed.head_seq - $3 <= ${MOST_IDS} THEN to_json(ARRAY(
      SELECT (SELECT record_id FROM tidemark.event WHERE seq = next) FROM generate_series($3 + 1, feed.head_seq) next
      UNION ALL SELECT unnest(record_ids) FROM ${queueSql(MOST_IDS + 1)} queue
      LIMIT ${MOST_IDS + 1})) END AS ids`;

/** The records that may have changed between two readings. Undefined if any may have. */
export const changedBetween = (before: Reached | undefined, { ids, silentCount, server }: Commits) =>
  ids && ids.length <= MOST_IDS && silentCount === before?.silentCount && server === before.server ? ids : undefined;
