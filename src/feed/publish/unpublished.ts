import { packedSql, textsSql } from "../../db/packed.ts";
import type { Reader } from "../../db/sql.ts";
import { type Removal, versionSql } from "../../history/version.ts";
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

const LAST_SPAN = `coalesce((
  SELECT concat('{"seq":', seq, ',"version":', version, ',"contentHash":', coalesce('"' || content_hash || '"', 'null'), '}')
  FROM tidemark.span WHERE record_id = queued.record_id ORDER BY seq DESC LIMIT 1), 'null')`;

// A catalogue record holds at most 1 MB of JSON, and its event needs the document even for a removal.
// A chunk may name a version that its transaction took back, hence the outer joins.
const READ = `
  WITH feed AS (SELECT * FROM tidemark.feed), chunk AS (
    SELECT *, cardinality(versions) AS length, sum(weight) OVER (ORDER BY id) AS through
    FROM (SELECT queue.* FROM feed, LATERAL ${queueSql(MAX_CHUNKS)} queue ORDER BY id LIMIT ${MAX_CHUNKS}) oldest
  ), queued AS (
    SELECT chunk.id, chunk.through >= ${MAX_WEIGHT} AS is_last, chunk.through = chunk.weight AND entry.place = 1 AS is_first,
      chunk.closing_soon_at, chunk.length - entry.place AS following,
      v.record_id, v.version, v.subject, v.cause, v.valid_from, v.removal, v.canonical_id, v.size, v.document,
      previous.document AS previous_document, previous.removal AS previous_removal, is_loaded,
      bytes, sum(bytes) OVER (ORDER BY chunk.id, entry.place ROWS UNBOUNDED PRECEDING) AS bytes_through
    FROM chunk
    CROSS JOIN LATERAL unnest(chunk.record_ids, chunk.versions) WITH ORDINALITY entry (id, version, place)
    LEFT JOIN LATERAL ${versionSql("entry.id", "entry.version")} v ON true
    LEFT JOIN LATERAL ${versionSql("entry.id", "entry.version - 1 AND entry.version > 1 AND chunk.closing_soon_at IS NULL")} previous ON true
    CROSS JOIN LATERAL (SELECT coalesce(v.size, 0)::bigint + coalesce(previous.size, 0) AS both_sizes,
      v.subject = ANY ('{${CATALOGUE_SUBJECTS}}') AS is_catalogue) facts
    CROSS JOIN LATERAL (SELECT is_catalogue OR v.removal IS NULL AND both_sizes <= ${MAX_RECORD_BYTES} AS is_loaded,
      CASE WHEN is_catalogue OR v.removal IS NULL THEN least(both_sizes, ${MAX_BATCH_BYTES})::int ELSE 0 END AS bytes) loading
    WHERE chunk.through - chunk.weight < ${MAX_WEIGHT})
  SELECT ${packedSql(
    "id",
    "following",
    `(is_last OR bytes_through >= ${MAX_BATCH_BYTES})::int`,
    "coalesce(version, 0)",
    "coalesce(size, 0)",
    textsSql("record_id", "subject", "cause", "removal", "canonical_id", "previous_removal"),
    LAST_SPAN,
  )} AS facts,
    valid_from AS "validFrom", closing_soon_at AS "closingSoonAt",
    CASE WHEN is_loaded THEN document END AS document, CASE WHEN is_loaded THEN previous_document END AS "previousDocument",
    CASE WHEN is_first THEN (SELECT json_build_object('seq', head_seq, 'nonce', head_nonce, 'turn', turn,
      'gapsSettled', ${GAPS_SETTLED_SQL}) FROM feed) END AS feed
  FROM queued WHERE bytes_through - bytes < ${MAX_BATCH_BYTES}`;

type Row = Pick<QueuedVersion, "validFrom" | "closingSoonAt" | "document" | "previousDocument"> & {
  facts: string;
  feed: UnpublishedBatch["feed"] | null;
};

type Texts = [string, string, string, Removal | null, string | null, Removal | null];
type Facts = [number, number, 0 | 1, number, number, Texts, OpenSpan | null];

function versionOf({ facts, validFrom, closingSoonAt, document, previousDocument }: Row) {
  const [chunkId, following, fillsBatch, version, size, texts, span]: Facts = JSON.parse(facts);
  const [recordId, subject, cause, removal, canonicalId, previousRemoval] = texts;
  return {
    chunkId,
    following,
    fillsBatch,
    version,
    size,
    span,
    recordId,
    subject,
    cause,
    removal,
    canonicalId,
    previousRemoval,
    validFrom,
    closingSoonAt,
    document,
    previousDocument,
  };
}

/** The oldest committed versions that await the publisher, in the order they were written. */
export async function readUnpublished(db: Reader): Promise<UnpublishedBatch | undefined> {
  const rows = await db.lookup<Row>(READ);
  const versions = rows.map(versionOf).sort((a, b) => a.chunkId - b.chunkId || b.following - a.following);
  const [feed, last] = [rows.find((row) => row.feed)?.feed, versions.at(-1)];
  if (!feed || !last) return undefined;
  const chunks = versions.filter(({ following }) => following === 0).length;
  return { feed, versions, isFull: last.fillsBatch === 1 || chunks === MAX_CHUNKS };
}
