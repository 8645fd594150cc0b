// When a source last listed each record. An import writes only for the records that enter or leave the listing.
import { onlyRow, type Reader } from "../db/sql.ts";
import { lookupFor } from "../paging/page-size.ts";
import type { Instant } from "../records/time.ts";
import type { ImportRun } from "./import-run.ts";
import { ofSource } from "./rows.ts";

const COMPARE = `SELECT concat(count(*), ' ', sum(hashtextextended(id, 0))) AS hash,
  (SELECT ids_hash FROM tidemark.listing WHERE source = $1) AS previous FROM pg_temp.listed`;

const NOTE_LEFT = `UPDATE tidemark.listed_record r SET last_listed_at = (SELECT listed_at FROM tidemark.listing WHERE source = $1)
  WHERE ${ofSource("record_id", "$1")} AND last_listed_at IS NULL
    AND (SELECT true FROM pg_temp.listed WHERE id = r.record_id) IS NULL`;

// ON CONFLICT alone would lock, and so write, the rows that stay as they are.
const NOTE_ENTERED = `INSERT INTO tidemark.listed_record (record_id)
  SELECT id FROM pg_temp.listed
  WHERE (SELECT last_listed_at IS NULL FROM tidemark.listed_record WHERE record_id = id) IS NOT TRUE ORDER BY id
  ON CONFLICT (record_id) DO UPDATE SET last_listed_at = NULL`;

const NOTE_LISTING = `INSERT INTO tidemark.listing AS l VALUES ($1, $2, $3, $4) ON CONFLICT (source) DO UPDATE
  SET listed_at = greatest(l.listed_at, $2), ids_hash = $3, grace_ms = coalesce($4, l.grace_ms)`;

/** Takes the ids in `pg_temp.listed` as the source's latest listing. */
export async function noteListed({ tx, options, at }: ImportRun): Promise<void> {
  const { source, complete, graceMs = 0 } = options;
  const { hash, previous } = await onlyRow(tx.query<{ hash: string; previous: string | null }>(COMPARE, [source]));
  if (hash !== previous) {
    await tx.query(NOTE_LEFT, [source]);
    await tx.query(NOTE_ENTERED);
  }
  await tx.query(NOTE_LISTING, [source, at, hash, complete ? graceMs : null]);
}

export interface ListingState {
  lastListedAt: Instant | null;
  /** Both are set during a grace period only. */
  absentSince: Instant | null;
  graceEndsAt: Instant | null;
}

/** A record that has closed keeps its row in `absence`, but no listing will remove it. */
export const isRemovableSql = (status: string) => `${status} IN ('open', 'announced')`;

const statesSql = (subject: string) => `SELECT
    (SELECT coalesce(last_listed_at, l.listed_at) FROM tidemark.listed_record WHERE record_id = wanted.id) AS "lastListedAt",
    a.since AS "absentSince", a.since + l.grace_ms * interval '1 millisecond' AS "graceEndsAt"
  FROM unnest($1::text[]) WITH ORDINALITY wanted (id, place)
  LEFT JOIN LATERAL (SELECT * FROM tidemark.listing WHERE source = split_part(wanted.id, ':', 1) OFFSET 0) l ON true
  LEFT JOIN LATERAL (SELECT since FROM tidemark.absence WHERE record_id = wanted.id
    AND (SELECT ${isRemovableSql("status")} FROM tidemark.${subject} r WHERE r.id = wanted.id) OFFSET 0) a ON true
  ORDER BY place`;

/** Of records of one catalogue subject, in the order asked. */
export const readListingStates = (db: Reader, subject: string, ids: readonly string[]) =>
  lookupFor(db, ids.length)<ListingState>(statesSql(subject), [ids]);
