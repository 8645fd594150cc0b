import { hash } from "node:crypto";
import { arrayLiteral } from "../../db/array-parameters.ts";
import type { Reader } from "../../db/sql.ts";
import { messageOf } from "../../errors.ts";
import { diffLargeDocument, hashLargeDocument } from "../../history/large-document.ts";
import { boundChanges, omittedChange } from "../../records/bounded-changes.ts";
import { diff, type FieldChange, sameJson, wholeFields } from "../../records/diff.ts";
import { contentHash } from "../../records/hash.ts";
import type { EventDraft } from "../event.ts";
import { draftEvent, hasChanges, type Unpublished } from "./draft.ts";
import type { OpenSpan, UnpublishedBatch } from "./unpublished.ts";

/** A batch ends with the event that takes its JSON past this. A small document can make a large event. */
const MAX_EVENTS_BYTES = 8_000_000;

/** Postgres waits for a batch's first part, so parts start small and double. */
const [FIRST_PART, LARGEST_PART] = [250, 1_000];

/** What an event's JSON takes besides its record's id and its encoded parts. */
const OTHER_BYTES = 220;

/** The span that an event begins. `endedSeq` is the stored span that it ends. */
type NewSpan = OpenSpan & { size: number; endedSeq: number | null; untilSeq: number | null };

/** An event, with its lists and objects as Postgres reads them. */
export interface EncodedEvent {
  event: EventDraft & { seq: number; size: number };
  categories: string;
  tags: string;
  changes: string;
  summary: string | null;
  /** Null for a `closing_soon`. */
  span: NewSpan | null;
}

export interface SequencedPart {
  /** It covers the batch's versions from the index `start` to just before `end`. */
  start: number;
  end: number;
  events: EncodedEvent[];
  silent: number;
}

export function encodeEvent(draft: EventDraft, seq: number, span: NewSpan | null): EncodedEvent {
  const categories = arrayLiteral(draft.categories);
  const tags = arrayLiteral(draft.tags);
  const changes = JSON.stringify(draft.changes);
  const summary = draft.summary && JSON.stringify(draft.summary);
  let size = OTHER_BYTES;
  for (const part of [draft.recordId, categories, tags, changes, summary ?? ""]) size += Buffer.byteLength(part);
  return { event: Object.assign(draft, { seq, size }), categories, tags, changes, summary, span };
}

export function warnOfLoss({ recordId, version }: EventDraft | Unpublished, lost: string, error: unknown): void {
  console.warn(`Warning: version ${version} of ${recordId} is published without ${lost}: ${messageOf(error)}`);
}

/** Work on one document that fails would fail again, and stop the feed for every record. */
function orElse<Result>(version: Unpublished, lost: string, work: () => Result, fallback: () => Result): Result {
  try {
    return work();
  } catch (error) {
    warnOfLoss(version, lost, error);
    return fallback();
  }
}

function hashOf(db: Reader, version: Unpublished): Promise<string> | string {
  const { subject, document } = version;
  if (!document) return hashLargeDocument(db, version);
  // A document with no canonical form has none in a mirror either, whose digest must then not agree.
  const unmatchable = () => hash("sha256", `${version.version} ${version.recordId}`);
  return orElse(version, "a content hash", () => contentHash(subject, document), unmatchable);
}

function mayDiffer({ before, after }: FieldChange): boolean {
  try {
    return !sameJson(before, after);
  } catch {
    return true;
  }
}

function changesOf(db: Reader, version: Unpublished): Promise<FieldChange[]> | FieldChange[] {
  const { subject, document, previousDocument } = version;
  if (!hasChanges(version)) return [];
  if (!document || !previousDocument) return diffLargeDocument(db, subject, version);
  return orElse(
    version,
    "its changed values",
    () => boundChanges(diff(subject, previousDocument, document)),
    () =>
      wholeFields(previousDocument, document)
        .filter(mayDiffer)
        .map(({ field }) => omittedChange(field)),
  );
}

function eventOf(version: Unpublished, changes: FieldChange[], seq: number, span: NewSpan | null): EncodedEvent {
  const encode = (from: Unpublished) => encodeEvent(draftEvent(from, changes), seq, span);
  return orElse(
    version,
    "its summary and labels",
    () => encode(version),
    () => encode({ ...version, document: null, previousDocument: null }),
  );
}

/** Numbers a batch's events and works out their spans, a part at a time. Each part takes those before it as stored. */
export async function* sequence(
  db: Reader,
  { feed, versions }: UnpublishedBatch,
): AsyncGenerator<SequencedPart, undefined> {
  let part: SequencedPart = { start: 0, end: 0, events: [], silent: 0 };
  let seq = feed.seq + 1;
  let storedBelow = seq;
  const open = new Map<string, NewSpan>();
  let bytes = 0;
  for (const queued of versions) {
    if (bytes >= MAX_EVENTS_BYTES) break;
    if (part.end - part.start === Math.min(FIRST_PART + part.start, LARGEST_PART)) {
      yield part;
      part = { start: part.end, end: part.end, events: [], silent: 0 };
      storedBelow = seq;
    }
    part.end++;
    const { recordId, version, size, removal } = queued;
    if (recordId === null) {
      part.silent++;
      continue;
    }
    let begun: NewSpan | null = null;
    if (!queued.closingSoonAt) {
      const inBatch = open.get(recordId);
      const span = inBatch ?? queued.span;
      // A transaction that writes a record twice queues its one version twice.
      if (span && version <= span.version) continue;
      const hashing = removal ? null : hashOf(db, queued);
      const contentHash = hashing instanceof Promise ? await hashing : hashing;
      const isBookkeeping = contentHash !== null && contentHash === span?.contentHash;
      if (isBookkeeping) {
        part.silent++;
        continue;
      }
      const endsUnstored = inBatch && inBatch.seq >= storedBelow;
      if (endsUnstored) inBatch.untilSeq = seq;
      begun = { seq, version, size, contentHash, endedSeq: endsUnstored ? null : (span?.seq ?? null), untilSeq: null };
      open.set(recordId, begun);
    }
    const changes = changesOf(db, queued);
    const encoded = eventOf(queued, changes instanceof Promise ? await changes : changes, seq++, begun);
    part.events.push(encoded);
    bytes += encoded.event.size;
  }
  yield part;
}
