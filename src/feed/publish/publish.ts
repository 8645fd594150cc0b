import { randomBytes } from "node:crypto";
import type { Database } from "../../db/database.ts";
import { sqlStateOf } from "../../db/failures.ts";
import { onlyRow, type Reader } from "../../db/sql.ts";
import { messageOf } from "../../errors.ts";
import { takeInInbox } from "../../history/inbox.ts";
import { collapseChanges, omittedChange } from "../../records/bounded-changes.ts";
import { later } from "../../records/time.ts";
import type { FeedEvent } from "../event.ts";
import { AS_PUBLISHER, advanceQueueSql, queueSql } from "../queue.ts";
import { type FeedState, STATE_SQL } from "../state/feed-state.ts";
import { type EncodedEvent, encodeEvent, type Sequence, sequence, warnOfLoss } from "./sequence.ts";
import { type QueuedVersion, readUnpublished, type UnpublishedBatch } from "./unpublished.ts";

export const FEED_CHANNEL = "tidemark_feed";

// One statement, which does nothing unless the feed is still as the batch found it. So there is one
// publisher at a time, and none holds a lock while it thinks, stalls or dies.
// A chunk that the batch ends in ($13) keeps its last $15 versions.
const APPEND = `
  WITH feed AS (
    UPDATE tidemark.feed_state SET turn = turn + 1, head_seq = $3, head_nonce = $4, silent_count = silent_count + $10,
      head_published_at = CASE WHEN head_seq = $3 THEN head_published_at
        ELSE greatest(date_trunc('milliseconds', clock_timestamp()), head_published_at + interval '1 millisecond', $5) END,
      ${advanceQueueSql("$6", "$13::bigint", "$14")}
    WHERE ${AS_PUBLISHER} AND turn = $12 AND head_seq = $1 AND head_nonce = $2 RETURNING *, tableoid
  ), done AS (
    DELETE FROM tidemark.pending WHERE id = ANY ($6) AND EXISTS (SELECT FROM feed)
  ), shortened AS (
    UPDATE tidemark.pending SET record_ids = record_ids[cardinality(versions) - $15 + 1:],
      versions = versions[cardinality(versions) - $15 + 1:]
    WHERE id = $13 AND $15 > 0 AND EXISTS (SELECT FROM feed)
  ), events AS (
    INSERT INTO tidemark.event (seq, nonce, published_at, occurred_at, record_id, version, subject, cause, removal,
                                canonical_id, categories, tags, changes, summary, size)
    SELECT e.seq, feed.head_nonce, feed.head_published_at, e."occurredAt", e."recordId", e.version, e.subject, e.cause,
      e.removal, e."canonicalId", e.categories, e.tags, e.changes, e.summary, ($11::int[])[e.seq - $1]
    FROM feed, json_to_recordset($7) e (seq bigint, "occurredAt" timestamptz, "recordId" text, version int, subject text,
      cause text, removal text, "canonicalId" text, categories text[], tags text[], changes json, summary json)
  ), ended AS (
    UPDATE tidemark.span SET until_seq = e."untilSeq"
    FROM feed, json_to_recordset($8) e ("recordId" text, seq bigint, "untilSeq" bigint)
    WHERE span.record_id = e."recordId" AND span.seq = e.seq
  ), begun AS (
    INSERT INTO tidemark.span (record_id, seq, until_seq, version, size, subject, content_hash)
    SELECT s.* FROM feed, json_to_recordset($9) s ("recordId" text, seq bigint, "untilSeq" bigint, version int, size int,
      subject text, "contentHash" text)
  )
  SELECT ${STATE_SQL} AS state, pg_notify('${FEED_CHANNEL}', '') FROM feed`;

const NEWEST = `SELECT max(id) AS newest FROM tidemark.feed, LATERAL ${queueSql("ALL")} queue`;

/** Postgres refuses the data, and would again. */
const isRefusal = (error: unknown) => /^(22|23|54)/.test(sqlStateOf(error));

export interface Publication {
  events: FeedEvent[];
  state: FeedState;
  /** Whether more was pending than it took. */
  leftSome: boolean;
}

async function append(db: Reader, batch: UnpublishedBatch, sequenced: Sequence): Promise<Publication | undefined> {
  const { feed } = batch;
  const { events, ended, begun, silent } = sequenced;
  const taken = batch.versions.slice(0, sequenced.taken);
  const chunkIds = taken.filter(({ following }) => following === 0).map(({ chunkId }) => chunkId);
  const { chunkId, following } = taken.at(-1) as QueuedVersion;
  const nonce = events.length ? randomBytes(6).toString("hex") : feed.nonce;
  const lastOccurredAt = events.reduce((last, { event }) => later(last, event.occurredAt), "") || null;
  const [row] = await db.lookup<{ state: FeedState }>(APPEND, [
    ...[feed.seq, feed.nonce, feed.seq + events.length, nonce, lastOccurredAt, chunkIds],
    ...[`[${events.map(({ json }) => json)}]`, JSON.stringify(ended), JSON.stringify(begun), silent],
    ...[events.map(({ size }) => size), feed.turn, chunkId, feed.gapsSettled, following],
  ]);
  if (!row) return undefined;
  const { publishedAt } = row.state.head;
  return {
    state: row.state,
    events: events.map(({ event, size }) => Object.assign(event, { nonce, publishedAt, size })),
    leftSome: batch.isFull || taken.length < batch.versions.length,
  };
}

function withoutValues({ event }: EncodedEvent): EncodedEvent {
  const changes = collapseChanges(event.changes).map(({ field }) => omittedChange(field));
  return encodeEvent({ ...event, changes, summary: null });
}

/**
 * Appends a batch to the feed, or as much of its start as fits. Undefined if another publisher got there first.
 * An event that Postgres refuses is found by halving the batch, and goes without its values.
 */
export async function publishBatch(db: Reader, batch: UnpublishedBatch): Promise<Publication | undefined> {
  const sequenced = await sequence(db, batch);
  try {
    return await append(db, batch, sequenced);
  } catch (error) {
    const { taken, events } = sequenced;
    if (!isRefusal(error) || !events[0]) throw error;
    if (taken > 1) return publishBatch(db, { ...batch, versions: batch.versions.slice(0, taken >> 1), isFull: true });
    const publication = await append(db, batch, { ...sequenced, events: events.map(withoutValues) });
    if (publication) warnOfLoss(events[0].event, "its summary and changed values", error);
    return publication;
  }
}

/** Returns once all that was committed before the call is in the feed, whoever publishes it. */
export async function publishCommitted(db: Reader): Promise<void> {
  await takeInInbox(db);
  const { newest } = await onlyRow(db.lookup<{ newest: number | null }>(NEWEST));
  while (newest !== null) {
    const batch = await readUnpublished(db);
    if (!batch || (batch.versions[0] as QueuedVersion).chunkId > newest) return;
    if ((await publishBatch(db, batch))?.leftSome === false) return;
  }
}

/** `publishCommitted` for a writer that has committed. Its write stands, so a failure or a stall is only a warning. */
export async function publishPending(db: Database): Promise<void> {
  try {
    await publishCommitted(db.within(db.deadlineFor("batch")));
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    console.warn(
      `Warning: the write is saved, but is not in the feed yet (${cause}). A running server or the next write will publish it.`,
    );
  }
}
