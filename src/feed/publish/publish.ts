import { randomBytes } from "node:crypto";
import { setImmediate } from "node:timers/promises";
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
import { eventColumns, eventRowsSql } from "./event-columns.ts";
import { type EncodedEvent, encodeEvent, type SequencedPart, sequence, warnOfLoss } from "./sequence.ts";
import { type QueuedVersion, readUnpublished, type UnpublishedBatch } from "./unpublished.ts";

export const FEED_CHANNEL = "tidemark_feed";

const rowsSql = eventRowsSql(12);

// One statement, which does nothing unless the feed is still as the batch found it. So there is one
// publisher at a time, and none holds a lock while it thinks, stalls or dies.
// A chunk that the batch ends in ($9) keeps its last $11 versions.
// With = in place of BETWEEN, a plan that was made while there were no spans would go on reading all of them.
const APPEND = `
  WITH feed AS (
    UPDATE tidemark.feed_state SET turn = turn + 1, head_seq = $3, head_nonce = $4, silent_count = silent_count + $7,
      head_published_at = CASE WHEN head_seq = $3 THEN head_published_at
        ELSE greatest(date_trunc('milliseconds', clock_timestamp()), head_published_at + interval '1 millisecond', $5) END,
      ${advanceQueueSql("$6", "$9::bigint", "$10")}
    WHERE ${AS_PUBLISHER} AND turn = $8 AND head_seq = $1 AND head_nonce = $2 RETURNING *, tableoid
  ), done AS (
    DELETE FROM tidemark.pending WHERE id = ANY ($6) AND EXISTS (SELECT FROM feed)
  ), shortened AS (
    UPDATE tidemark.pending SET record_ids = record_ids[cardinality(versions) - $11 + 1:],
      versions = versions[cardinality(versions) - $11 + 1:]
    WHERE id = $9 AND $11 > 0 AND EXISTS (SELECT FROM feed)
  ), events AS (
    INSERT INTO tidemark.event (nonce, published_at, seq, record_id, version, subject, occurred_at, cause, removal,
                                canonical_id, categories, tags, changes, summary, size)
    SELECT $4, (SELECT head_published_at FROM feed), ${rowsSql("seq", "record_id", "version", "subject", "occurred_at", "cause", "removal", "canonical_id", "categories", "tags", "changes", "summary", "size")}
    WHERE EXISTS (SELECT FROM feed)
  ), ended AS (
    UPDATE tidemark.span SET until_seq = e.seq
    FROM (SELECT ${rowsSql("seq", "record_id", "ended_seq")} WHERE EXISTS (SELECT FROM feed)) e
    WHERE span.record_id BETWEEN e.record_id AND e.record_id AND span.seq BETWEEN e.ended_seq AND e.ended_seq
  ), begun AS (
    INSERT INTO tidemark.span (seq, record_id, version, subject, until_seq, size, content_hash)
    SELECT * FROM (SELECT ${rowsSql("seq", "record_id", "version", "subject", "until_seq", "version_size", "content_hash")}
      WHERE EXISTS (SELECT FROM feed)) e WHERE version_size IS NOT NULL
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

type Part = SequencedPart & { columns: unknown[] };

const withColumns = (part: SequencedPart): Part => ({ ...part, columns: eventColumns(part.events) });

async function append(db: Reader, batch: UnpublishedBatch, part: Part): Promise<Publication | undefined> {
  const { feed } = batch;
  const { start, end, events, silent, columns } = part;
  const taken = batch.versions.slice(start, end);
  const chunkIds = taken.filter(({ following }) => following === 0).map(({ chunkId }) => chunkId);
  const { chunkId, following } = taken.at(-1) as QueuedVersion;
  const nonce = events.length ? randomBytes(6).toString("hex") : feed.nonce;
  const lastOccurredAt = events.reduce((last, { event }) => later(last, event.occurredAt), "") || null;
  const [row] = await db.lookup<{ state: FeedState }>(APPEND, [
    ...[feed.seq, feed.nonce, feed.seq + events.length, nonce, lastOccurredAt, chunkIds],
    ...[silent, feed.turn, chunkId, feed.gapsSettled, following],
    ...columns,
  ]);
  if (!row) return undefined;
  const { publishedAt } = row.state.head;
  return {
    state: row.state,
    events: events.map(({ event }) => Object.assign(event, { nonce, publishedAt })),
    leftSome: batch.isFull || end < batch.versions.length,
  };
}

function withoutValues({ event, span }: EncodedEvent): EncodedEvent {
  const changes = collapseChanges(event.changes).map(({ field }) => omittedChange(field));
  return encodeEvent({ ...event, changes, summary: null }, event.seq, span);
}

/** Finds the event that Postgres refuses in a batch's first part by halving it. That event goes without its values. */
async function publishRefused(db: Reader, batch: UnpublishedBatch, part: SequencedPart, error: unknown) {
  const { end, events } = part;
  if (!events[0]) throw error;
  if (end > 1) return publishBatch(db, { ...batch, versions: batch.versions.slice(0, end >> 1), isFull: true });
  const publication = await append(db, batch, withColumns({ ...part, events: events.map(withoutValues) }));
  if (publication) warnOfLoss(events[0].event, "its summary and changed values", error);
  return publication;
}

/**
 * Appends a batch to the feed, or as much of its start as it can. Undefined if another publisher got there first.
 * While Postgres writes one part, this process works out the next.
 */
export async function publishBatch(db: Reader, batch: UnpublishedBatch): Promise<Publication | undefined> {
  const parts = sequence(db, batch);
  const nextPart = () => parts.next().then(({ value }) => value && withColumns(value));
  let { feed } = batch;
  let published: Publication | undefined;
  for (let part = await nextPart(); part; ) {
    try {
      // The pause lets the statement leave first.
      const [appended, next] = await Promise.all([append(db, { ...batch, feed }, part), setImmediate().then(nextPart)]);
      if (!appended) break;
      published = { ...appended, events: published?.events.concat(appended.events) ?? appended.events };
      feed = { ...appended.state.head, turn: feed.turn + 1, gapsSettled: false };
      part = next;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return published ?? publishRefused(db, batch, part as SequencedPart, error);
    }
  }
  return published;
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
