import { hash } from "node:crypto";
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

type NewSpan = OpenSpan & { recordId: string; subject: string; size: number; untilSeq?: number };

export interface EncodedEvent {
  event: EventDraft & { seq: number };
  json: string;
  size: number;
}

export interface Sequence {
  /** How many of the batch's versions this covers. */
  taken: number;
  events: EncodedEvent[];
  ended: { recordId: string; seq: number; untilSeq: number }[];
  begun: NewSpan[];
  silent: number;
}

export function encodeEvent(event: EncodedEvent["event"]): EncodedEvent {
  const json = JSON.stringify(event);
  return { event, json, size: Buffer.byteLength(json) };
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

function eventOf(version: Unpublished, changes: FieldChange[], seq: number): EncodedEvent {
  const encode = (from: Unpublished) => encodeEvent(Object.assign(draftEvent(from, changes), { seq }));
  return orElse(
    version,
    "its summary and labels",
    () => encode(version),
    () => encode({ ...version, document: null, previousDocument: null }),
  );
}

/** Numbers a batch's events, and works out the spans that they end and begin. */
export async function sequence(db: Reader, { feed, versions }: UnpublishedBatch): Promise<Sequence> {
  const result: Sequence = { taken: 0, events: [], ended: [], begun: [], silent: 0 };
  const open = new Map<string, NewSpan>();
  let bytes = 0;
  for (const queued of versions) {
    if (bytes >= MAX_EVENTS_BYTES) break;
    result.taken++;
    const { recordId, version, subject, size, removal } = queued;
    if (recordId === null) {
      result.silent++;
      continue;
    }
    const seq = feed.seq + result.events.length + 1;
    if (!queued.closingSoonAt) {
      const inBatch = open.get(recordId);
      const span = inBatch ?? queued.span;
      // A transaction that writes a record twice queues its one version twice.
      if (span && version <= span.version) continue;
      const contentHash = removal ? null : await hashOf(db, queued);
      const isBookkeeping = contentHash !== null && contentHash === span?.contentHash;
      if (isBookkeeping) {
        result.silent++;
        continue;
      }
      if (inBatch) inBatch.untilSeq = seq;
      else if (span) result.ended.push({ recordId, seq: span.seq, untilSeq: seq });
      const next = { recordId, seq, version, size, subject, contentHash };
      result.begun.push(next);
      open.set(recordId, next);
    }
    const encoded = eventOf(queued, await changesOf(db, queued), seq);
    result.events.push(encoded);
    bytes += encoded.size;
  }
  return result;
}
