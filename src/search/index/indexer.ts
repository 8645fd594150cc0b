// Turns the queue into stored segments, and keeps those few and current. No search depends on it for its result.
import type { Database } from "../../db/database.ts";
import type { Sql } from "../../db/sql.ts";
import type { ReadStateTracker } from "../../feed/state/tracker.ts";
import { lastVersionSql } from "../../history/version.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { catalogueSubjects } from "../../records/subjects.ts";
import { PollingLoop } from "../../runtime/polling-loop.ts";
import { encodeSegment } from "./encoding.ts";
import { CHUNK_SQL, type Chunk, readEntries } from "./entries.ts";
import { FULL_WEIGHT, LEAST_WEIGHT, MemorySegment } from "./memory-segment.ts";
import { MAX_SLOTS } from "./segment.ts";

/** Fewer queued versions are left for each node to analyse. */
export const SMALLEST_SEGMENT = 500;
const SAMPLE_SIZE = 32;

const QUEUED = `SELECT id, cardinality(versions) AS count FROM tidemark.search_queue WHERE subject = $1 ORDER BY id`;

/** A segment is stale when a third of its sample has later versions. */
const SEGMENTS = `SELECT id, weight, (SELECT avg((v.version > value::int)::int) > 0.33
    FROM jsonb_each_text(sample), LATERAL ${lastVersionSql("key")} v) AS "isStale"
  FROM tidemark.search_segment WHERE subject = $1 ORDER BY weight`;

const INSERT = `WITH segment AS (
    INSERT INTO tidemark.search_segment (subject, weight, record_ids, versions, sample, header, numbers)
    VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id)
  INSERT INTO tidemark.search_block
  SELECT id, number - 1, terms, places FROM segment, unnest($8::text[], $9::bytea[]) WITH ORDINALITY b (terms, places, number)`;

async function insertSegment(tx: Sql, subject: string, segment: MemorySegment): Promise<void> {
  const { ids, header, numbers, blocks } = encodeSegment(segment);
  const versions = segment.columns.version;
  const step = Math.ceil(ids.length / SAMPLE_SIZE);
  const sample = Object.fromEntries(ids.flatMap((id, slot) => (slot % step ? [] : [[id, versions[slot]]])));
  const contents = [header, numbers, blocks.map(({ terms }) => terms), blocks.map(({ places }) => places)];
  await tx.query(INSERT, [subject, segment.weight, ids, versions, sample, ...contents]);
}

/** Deletes the rows that no other indexer is working on, and gives their records. */
const take = (tx: Sql, table: string, ids: number[]) =>
  tx.query<Chunk>(
    `DELETE FROM tidemark.${table} WHERE id IN (SELECT id FROM tidemark.${table} WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED)
     RETURNING ${CHUNK_SQL}`,
    [ids],
  );

/** About one segment's worth of the queue, with segments that are stale or not much larger than the rest. */
async function takeWork(tx: Sql, subject: string, merges: boolean): Promise<Chunk[]> {
  const queue = await tx.query<{ id: number; count: number }>(QUEUED, [subject]);
  const chunkIds: number[] = [];
  let queued = 0;
  for (const { id, count } of queue) {
    if (queued && queued + count > MAX_SLOTS) break;
    queued += count;
    chunkIds.push(id);
  }
  const isWorthIt = queued >= SMALLEST_SEGMENT || chunkIds.length < queue.length;
  const segmentIds: number[] = [];
  let total = isWorthIt ? queued * LEAST_WEIGHT : 0;
  type Row = { id: number; weight: number; isStale: boolean };
  for (const { id, weight, isStale } of merges ? await tx.query<Row>(SEGMENTS, [subject]) : []) {
    const fits = total ? total + weight <= FULL_WEIGHT : true;
    if (!fits || !(isStale || weight <= 2 * total)) continue;
    total += weight;
    segmentIds.push(id);
  }
  if (!total) return [];
  return [
    ...(await take(tx, "search_queue", isWorthIt ? chunkIds : [])),
    ...(await take(tx, "search_segment", segmentIds)),
  ];
}

/** False if there was nothing to do. */
async function indexSome(tx: Sql, subject: CatalogueSubject, { merges }: { merges: boolean }): Promise<boolean> {
  const { name } = subject;
  // An erasure holds this row, so no segment is made from what it is taking out.
  const free = await tx.query("SELECT FROM tidemark.subject WHERE name = $1 FOR SHARE SKIP LOCKED", [name]);
  const chunks = free.length ? await takeWork(tx, name, merges) : [];
  const wanted = chunks.flatMap(({ ids, versions }) => ids.map((id, at) => [id, versions[at] as number] as const));
  let segment = new MemorySegment(subject);
  for await (const entry of readEntries(tx.query, name, "among", wanted)) {
    if (segment.isFull) {
      await insertSegment(tx, name, segment);
      segment = new MemorySegment(subject);
    }
    segment.add(entry);
  }
  if (segment.ids.length) await insertSegment(tx, name, segment);
  return chunks.length > 0;
}

/**
 * Indexes a large write in its own transaction, so that searches need not wait for it to be analysed once it commits.
 * No record may be written after this.
 */
export async function indexWrites(tx: Sql, subject: CatalogueSubject, written: number): Promise<void> {
  if (written >= SMALLEST_SEGMENT) while (await indexSome(tx, subject, { merges: false }));
}

/** One step for each subject. False once there is nothing to do. */
export async function indexPending(db: Database): Promise<boolean> {
  let hasWorked = false;
  for (const subject of Object.values(catalogueSubjects)) {
    const step = (tx: Sql) => indexSome(tx, subject, { merges: true });
    if (await db.background.transaction(step, { deadlineMs: db.deadlineFor("batch") })) hasWorked = true;
  }
  return hasWorked;
}

const PAUSE_MS = 1_000;
/** Some work comes with few events or none, as after an erasure or an upgrade. */
const LONGEST_PAUSE_MS = 60_000;

export function startIndexer(db: Database, readStates: ReadStateTracker, onError: (error: unknown) => void) {
  let [idleSeq, idleAt] = [0, -Infinity];
  return new PollingLoop(async () => {
    const { seq } = readStates.latest.head;
    if (!seq || (seq - idleSeq < SMALLEST_SEGMENT && performance.now() - idleAt < LONGEST_PAUSE_MS)) return PAUSE_MS;
    if (await indexPending(db)) return 0;
    [idleSeq, idleAt] = [seq, performance.now()];
    return PAUSE_MS;
  }, onError);
}
