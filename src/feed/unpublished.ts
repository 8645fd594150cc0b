import type { Reader } from "../db/sql.ts";
import { versionSql } from "../history/version.ts";
import type { Unpublished } from "./draft.ts";
import type { Position } from "./position.ts";

export interface OpenSpan {
  seq: number;
  version: number;
  contentHash: string | null;
}

export interface UnpublishedBatch {
  /** The head of the feed in the snapshot that this batch was read from. */
  head: Position;
  chunkIds: number[];
  versions: (Unpublished & { size: number; span: OpenSpan | null })[];
  /** Whether a transaction wrote a record and took it back, which leaves no version. */
  hasUndone: boolean;
  /** False if the batch took all that was pending. */
  isFull: boolean;
}

const MAX_CHUNKS = 500;
const MAX_WEIGHT = 1_500_000;

// A chunk may name a version that its transaction took back, hence the outer joins.
const READ = `
  WITH chunk AS (
    SELECT *, sum(weight) OVER (ORDER BY id) AS through
    FROM (SELECT * FROM tidemark.pending ORDER BY id LIMIT ${MAX_CHUNKS}) oldest)
  SELECT chunk.id AS "chunkId", chunk.through::float8, (SELECT head_seq FROM tidemark.feed) AS "headSeq",
    (SELECT head_nonce FROM tidemark.feed) AS "headNonce", chunk.closing_soon_at AS "closingSoonAt",
    v.record_id AS "recordId", v.version, v.subject, v.cause, v.valid_from AS "validFrom", v.removal,
    v.canonical_id AS "canonicalId", v.size, v.document,
    previous.document AS "previousDocument", previous.removal AS "previousRemoval",
    (SELECT json_build_object('seq', seq, 'version', version, 'contentHash', content_hash) FROM tidemark.span
     WHERE record_id = v.record_id ORDER BY seq DESC LIMIT 1) AS span
  FROM chunk
  CROSS JOIN LATERAL unnest(chunk.record_ids, chunk.versions) queued (id, version)
  LEFT JOIN LATERAL ${versionSql("queued.id", "queued.version")} v ON true
  LEFT JOIN LATERAL ${versionSql("queued.id", "queued.version - 1 AND queued.version > 1 AND chunk.closing_soon_at IS NULL")} previous ON true
  WHERE chunk.through - chunk.weight < ${MAX_WEIGHT}`;

type Row = UnpublishedBatch["versions"][number] & {
  chunkId: number;
  through: number;
  headSeq: number;
  headNonce: string;
};

/** The oldest committed versions that await the publisher, in the order they were written. */
export async function readUnpublished(db: Reader): Promise<UnpublishedBatch | undefined> {
  const rows = (await db.lookup<Row>(READ)).sort((a, b) => a.chunkId - b.chunkId);
  const last = rows.at(-1);
  if (!last) return undefined;
  const chunkIds = [...new Set(rows.map(({ chunkId }) => chunkId))];
  return {
    head: { seq: last.headSeq, nonce: last.headNonce },
    chunkIds,
    versions: rows.filter(({ recordId }) => recordId !== null),
    hasUndone: rows.some(({ recordId }) => recordId === null),
    isFull: chunkIds.length === MAX_CHUNKS || last.through >= MAX_WEIGHT,
  };
}
