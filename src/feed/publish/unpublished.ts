import type { Reader } from "../../db/sql.ts";
import { versionSql } from "../../history/version.ts";
import { CATALOGUE_SUBJECTS } from "../../records/document.ts";
import type { Position } from "../position.ts";
import { GAPS_SETTLED_SQL, queueSql } from "../queue.ts";
import type { Unpublished } from "./draft.ts";

export interface OpenSpan {
  seq: number;
  version: number;
  contentHash: string | null;
}

/** A place in a chunk of the queue. Its `recordId` is null if its transaction took the version back. */
export type QueuedVersion = Unpublished & {
  chunkId: number;
  /** How many versions follow it in its chunk. */
  following: number;
  size: number;
  span: OpenSpan | null;
};

export interface UnpublishedBatch {
  /** The feed in the snapshot that this batch was read from. */
  feed: Position & { turn: number; gapsSettled: boolean };
  versions: QueuedVersion[];
  /** False if the batch took all that was pending. */
  isFull: boolean;
}

const MAX_CHUNKS = 500;
/** A chunk's weight counts its new versions only, so this bounds how many are looked at. */
const MAX_WEIGHT = 1_500_000;
// In bytes of jsonb, which can take eight times as much once parsed.
const MAX_BATCH_BYTES = 5_000_000;
const MAX_RECORD_BYTES = 2_000_000;

// A catalogue record holds at most 1 MB of JSON, and its event needs the document even for a removal.
// A chunk may name a version that its transaction took back, hence the outer joins.
const READ = `
  WITH feed AS (SELECT * FROM tidemark.feed), chunk AS (
    SELECT *, sum(weight) OVER (ORDER BY id) AS through
    FROM (SELECT queue.* FROM feed, LATERAL ${queueSql(MAX_CHUNKS)} queue ORDER BY id LIMIT ${MAX_CHUNKS}) oldest
  ), queued AS (
    SELECT chunk.id, chunk.through, chunk.closing_soon_at, cardinality(chunk.versions) - entry.place AS following,
      v.record_id, v.version, v.subject, v.cause, v.valid_from, v.removal, v.canonical_id, v.size, v.document,
      previous.document AS previous_document, previous.removal AS previous_removal, is_loaded,
      row_number() OVER in_order AS place, bytes, sum(bytes) OVER in_order AS bytes_through
    FROM chunk
    CROSS JOIN LATERAL unnest(chunk.record_ids, chunk.versions) WITH ORDINALITY entry (id, version, place)
    LEFT JOIN LATERAL ${versionSql("entry.id", "entry.version")} v ON true
    LEFT JOIN LATERAL ${versionSql("entry.id", "entry.version - 1 AND entry.version > 1 AND chunk.closing_soon_at IS NULL")} previous ON true
    CROSS JOIN LATERAL (SELECT coalesce(v.size, 0)::bigint + coalesce(previous.size, 0) AS both_sizes,
      v.subject = ANY ('{${CATALOGUE_SUBJECTS}}') AS is_catalogue) facts
    CROSS JOIN LATERAL (SELECT is_catalogue OR v.removal IS NULL AND both_sizes <= ${MAX_RECORD_BYTES} AS is_loaded,
      CASE WHEN is_catalogue OR v.removal IS NULL THEN both_sizes ELSE 0 END AS bytes) loading
    WHERE chunk.through - chunk.weight < ${MAX_WEIGHT}
    WINDOW in_order AS (ORDER BY chunk.id, entry.place ROWS UNBOUNDED PRECEDING))
  SELECT id AS "chunkId", following, through >= ${MAX_WEIGHT} OR bytes_through >= ${MAX_BATCH_BYTES} AS "fillsBatch",
    CASE WHEN place = 1 THEN (SELECT json_build_object('seq', head_seq, 'nonce', head_nonce, 'turn', turn,
      'gapsSettled', ${GAPS_SETTLED_SQL}) FROM feed) END AS feed,
    closing_soon_at AS "closingSoonAt", record_id AS "recordId", version, subject, cause, valid_from AS "validFrom",
    removal, canonical_id AS "canonicalId", size, previous_removal AS "previousRemoval",
    CASE WHEN is_loaded THEN document END AS document, CASE WHEN is_loaded THEN previous_document END AS "previousDocument",
    (SELECT json_build_object('seq', seq, 'version', version, 'contentHash', content_hash) FROM tidemark.span
     WHERE record_id = queued.record_id ORDER BY seq DESC LIMIT 1) AS span
  FROM queued WHERE bytes_through - bytes < ${MAX_BATCH_BYTES}`;

type Row = QueuedVersion & { fillsBatch: boolean; feed: UnpublishedBatch["feed"] };

/** The oldest committed versions that await the publisher, in the order they were written. */
export async function readUnpublished(db: Reader): Promise<UnpublishedBatch | undefined> {
  const versions = (await db.lookup<Row>(READ)).sort((a, b) => a.chunkId - b.chunkId || b.following - a.following);
  const [first, last] = [versions[0], versions.at(-1)];
  if (!first || !last) return undefined;
  const chunks = versions.filter(({ following }) => following === 0).length;
  return { feed: first.feed, versions, isFull: last.fillsBatch || chunks === MAX_CHUNKS };
}
