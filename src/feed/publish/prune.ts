import type { Connections } from "../../db/connections.ts";
import { AS_PUBLISHER } from "../queue.ts";

const BATCH_SIZE = 20_000;

// The feed row is locked only for this short statement, so the publisher never waits for the deletes.
const MOVE_BASE = `
  WITH old AS (
    SELECT * FROM (
      SELECT seq, nonce, published_at, occurred_at FROM tidemark.event
      WHERE seq > (SELECT base_seq FROM tidemark.feed) ORDER BY seq LIMIT ${BATCH_SIZE}) oldest
    WHERE published_at < now() - $1 * interval '1 millisecond' AND seq <= (SELECT tidemark.matched_seq())
  ), last AS (SELECT * FROM old ORDER BY seq DESC LIMIT 1)
  UPDATE tidemark.feed_state SET base_seq = last.seq, base_nonce = last.nonce, base_published_at = last.published_at,
    pruned_occurred_at = greatest(pruned_occurred_at, (SELECT max(occurred_at) FROM old))
  FROM last WHERE ${AS_PUBLISHER} AND turn >= (SELECT turn FROM tidemark.feed) AND last.seq > base_seq
  RETURNING (SELECT count(*) FROM old) AS count`;

const DELETE_PRUNED = `
  WITH spans AS (DELETE FROM tidemark.span WHERE until_seq <= $1),
    tenant_spans AS (DELETE FROM tidemark.tenant_span WHERE until_seq <= $1 OR version = 0 AND move = 'left' AND seq <= $1)
  DELETE FROM tidemark.event WHERE ${AS_PUBLISHER} AND seq <= $1`;

const PRUNE_MATCHES = "SELECT WHERE tidemark.prune_matches($1 * interval '1 millisecond') > 0";

/** Deletes the events, and saved searches' matches, that are older than the retention. Gives the number of events. */
export async function pruneEvents(db: Connections, retentionMs: number): Promise<number> {
  while ((await db.query(PRUNE_MATCHES, [retentionMs])).length);
  let pruned = 0;
  for (;;) {
    const [moved] = await db.query<{ count: number }>(MOVE_BASE, [retentionMs]);
    const [feed] = await db.query<{ base: number }>("SELECT base_seq AS base FROM tidemark.feed");
    await db.query(DELETE_PRUNED, [feed?.base]);
    if (!moved) return pruned;
    pruned += moved.count;
  }
}
