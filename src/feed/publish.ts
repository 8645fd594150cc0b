import { randomBytes } from "node:crypto";
import { onlyRow, type Reader } from "../db/sql.ts";
import { contentHash } from "../records/hash.ts";
import { later } from "../records/time.ts";
import { draftEvent } from "./draft.ts";
import type { FeedEvent } from "./event.ts";
import { type FeedState, STATE_SQL } from "./state.ts";
import { type OpenSpan, readUnpublished, type UnpublishedBatch } from "./unpublished.ts";

export const FEED_CHANNEL = "tidemark_feed";

// One statement, which does nothing unless the head is still where the batch found it. So there is one
// publisher at a time, and none holds a lock while it thinks, stalls or dies.
const APPEND = `
  WITH feed AS (
    UPDATE tidemark.feed SET head_seq = $3, head_nonce = $4, silent_count = silent_count + $10,
      head_published_at = CASE WHEN head_seq = $3 THEN head_published_at
        ELSE greatest(date_trunc('milliseconds', clock_timestamp()), head_published_at + interval '1 millisecond', $5) END
    WHERE head_seq = $1 AND head_nonce = $2 RETURNING *, tableoid
  ), done AS (
    DELETE FROM tidemark.pending WHERE id = ANY ($6) AND EXISTS (SELECT FROM feed)
  ), events AS (
    INSERT INTO tidemark.event (seq, nonce, published_at, occurred_at, record_id, version, subject, cause, removal,
                                canonical_id, categories, tags, changes, summary)
    SELECT e.seq, feed.head_nonce, feed.head_published_at, e."occurredAt", e."recordId", e.version, e.subject, e.cause,
      e.removal, e."canonicalId", e.categories, e.tags, e.changes, e.summary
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

type NewSpan = OpenSpan & { recordId: string; subject: string; size: number; untilSeq?: number };

/** Numbers a batch's events, and works out the spans that they end and begin. */
function sequence({ head, versions, hasUndone }: UnpublishedBatch) {
  const events: Omit<FeedEvent, "nonce" | "publishedAt" | "size">[] = [];
  const ended: { recordId: string; seq: number; untilSeq: number }[] = [];
  const begun: NewSpan[] = [];
  const open = new Map<string, NewSpan>();
  let silent = Number(hasUndone);
  for (const unpublished of versions) {
    const { recordId, version, subject, size, removal } = unpublished;
    const seq = head.seq + events.length + 1;
    if (!unpublished.closingSoonAt) {
      const inBatch = open.get(recordId);
      const span = inBatch ?? unpublished.span;
      // A transaction that writes a record twice queues its one version twice.
      if (span && version <= span.version) continue;
      const hash = removal ? null : contentHash(subject, unpublished.document);
      const isBookkeeping = hash !== null && hash === span?.contentHash;
      if (isBookkeeping) {
        silent++;
        continue;
      }
      if (inBatch) inBatch.untilSeq = seq;
      else if (span) ended.push({ recordId, seq: span.seq, untilSeq: seq });
      const next = { recordId, seq, version, size, subject, contentHash: hash };
      begun.push(next);
      open.set(recordId, next);
    }
    events.push(Object.assign(draftEvent(unpublished), { seq }));
  }
  return { events, ended, begun, silent };
}

export interface Publication {
  events: FeedEvent[];
  state: FeedState;
}

/** Appends a batch to the feed. Undefined if another publisher got there first. */
export async function publishBatch(db: Reader, batch: UnpublishedBatch): Promise<Publication | undefined> {
  const { head, chunkIds } = batch;
  const { events, ended, begun, silent } = sequence(batch);
  const nonce = events.length ? randomBytes(6).toString("hex") : head.nonce;
  const lastOccurredAt = events.reduce((last, { occurredAt }) => later(last, occurredAt), "") || null;
  const eventsJson = events.map((event) => JSON.stringify(event));
  const [row] = await db.lookup<{ state: FeedState }>(APPEND, [
    ...[head.seq, head.nonce, head.seq + events.length, nonce, lastOccurredAt, chunkIds],
    ...[`[${eventsJson}]`, JSON.stringify(ended), JSON.stringify(begun), silent],
  ]);
  if (!row) return undefined;
  const { publishedAt } = row.state.head;
  return {
    state: row.state,
    events: events.map((event, index) =>
      Object.assign(event, { nonce, publishedAt, size: eventsJson[index]?.length ?? 0 }),
    ),
  };
}

/** Returns once all that was committed before the call is in the feed, whoever publishes it. */
export async function publishPending(db: Reader): Promise<void> {
  const { newest } = await onlyRow(
    db.lookup<{ newest: number | null }>("SELECT max(id) AS newest FROM tidemark.pending"),
  );
  while (newest !== null) {
    const batch = await readUnpublished(db);
    if (!batch || (batch.chunkIds[0] as number) > newest) return;
    if ((await publishBatch(db, batch)) && !batch.isFull) return;
  }
}
