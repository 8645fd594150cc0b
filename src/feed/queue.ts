import type { Sql } from "../db/sql.ts";

/** A condition that lets its statement past the triggers that refuse writes by hand. Postgres evaluates it first. */
export const AS_PUBLISHER = "(SELECT set_config('tidemark.publishing', 'on', true)) = 'on'";

/**
 * A subquery for the rows of `tidemark.pending`, from a feed row named `feed`, with at most `limit` from each range of
 * ids. It passes over the rows that were published, which Postgres keeps for as long as an old snapshot is open.
 */
export const queueSql = (limit: number | "ALL") => `(
  SELECT chunk.* FROM unnest(feed.pending_ids) ids, LATERAL (
    SELECT * FROM tidemark.pending WHERE id >= lower(ids) AND id < coalesce(upper(ids), 9223372036854775807)
    ORDER BY id LIMIT ${limit}) chunk)`;

/** Whether the rows that this snapshot sees below `feed.gaps_below` are all there will be. */
// A transaction id from the future was restored from another server.
export const GAPS_SETTLED_SQL = `(feed.gaps_xact < pg_snapshot_xmin(pg_current_snapshot())
  OR feed.gaps_xact >= pg_snapshot_xmax(pg_current_snapshot()))`;

/** Each costs every reading an index look-up, so older gaps are joined into one. */
const MOST_RANGES = 64;

/**
 * The assignments that take published chunks out of `pending_ids`. `ids` are those chunks, which are all that the batch
 * saw below the id `below`. `settled` is `GAPS_SETTLED_SQL` in the batch's snapshot.
 */
export const advanceQueueSql = (ids: string, below: string, settled: string) => `
  pending_ids = (
    SELECT rest + coalesce((SELECT multirange(int8range(lower(rest), upper(gap))) FROM unnest(rest) gap
      ORDER BY gap DESC OFFSET ${MOST_RANGES} LIMIT 1), '{}')
    FROM (SELECT pending_ids - (SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM unnest(${ids}::bigint[]) id)
      - multirange(int8range(0, CASE WHEN ${settled} THEN least(gaps_below, ${below}) ELSE 0 END)) OFFSET 0) unpublished (rest)),
  gaps_below = CASE WHEN ${settled} THEN greatest(gaps_below, ${below}) ELSE gaps_below END,
  gaps_xact = CASE WHEN ${settled} THEN pg_current_xact_id() ELSE gaps_xact END`;

const RECOVER = `UPDATE tidemark.feed_state SET turn = turn + 1, pending_ids = DEFAULT, gaps_below = DEFAULT
  WHERE ${AS_PUBLISHER} AND turn >= (SELECT turn FROM tidemark.feed)
    AND (SELECT EXISTS (SELECT FROM tidemark.pending WHERE NOT id <@ (SELECT pending_ids FROM tidemark.feed)))`;

/** Finds chunks with ids that were used before, as after a copy of the database that left its sequences behind. */
export const recoverReusedIds = (sql: Sql) => sql.query(RECOVER);
