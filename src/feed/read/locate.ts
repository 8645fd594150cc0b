import type { MaybePromise } from "../../cache/items.ts";
import { onlyRow } from "../../db/sql.ts";
import { invalidCursor } from "../../paging/cursor.ts";
import type { Instant } from "../../records/time.ts";
import { checkBinding } from "../binding.ts";
import {
  type BoundPosition,
  type Position,
  type PublishedPosition,
  readFeedCursor,
  resyncRequired,
} from "../position.ts";
import type { Selection } from "../selection.ts";
import { hiddenSourcesSince, hidesAnything, type ReadState, type Visibility } from "../state/read-state.ts";

async function verified<Found extends Position>(
  readState: ReadState,
  { seq, nonce }: Position,
  load: (seqs: number[]) => MaybePromise<Found[]>,
): Promise<Found | PublishedPosition> {
  if (seq < readState.base.seq) throw resyncRequired("This cursor is older than the retained events.");
  const end = [readState.base, readState.head].find((position) => position.seq === seq);
  const [found] = end ? [end] : seq < readState.head.seq ? await load([seq]) : [];
  if (found?.nonce !== nonce) throw resyncRequired("This cursor is from another database, or from before a restore.");
  return found;
}

/** Checks that a position is one of this feed, and that all events after it are retained. */
export const verifyPosition = (readState: ReadState, position: Position): Promise<PublishedPosition> =>
  verified(readState, position, (seqs) => readState.events.getMany(seqs));

type LoadKeys = (seqs: number[]) => MaybePromise<Position[]>;

export async function positionOfCursor(
  readState: ReadState,
  cursor: string,
  load: LoadKeys = (seqs) => readState.events.keysOf(seqs),
): Promise<BoundPosition> {
  const position = readFeedCursor(cursor);
  if (!position) throw invalidCursor("the feed");
  await verified(readState, position, load);
  return position;
}

const SEQ_BEFORE = `min(seq) - 1 AS seq FROM (SELECT seq FROM tidemark.event WHERE published_at =
  (SELECT min(published_at) FROM tidemark.event WHERE published_at >= $1) OFFSET 0) publication`;

const WITH_RULE = `SELECT (SELECT access_changed_at >= $1 FROM tidemark.subject WHERE name = $2) AS "hasRuleChanged",
  ${SEQ_BEFORE}`;

const upToHead = ({ head }: ReadState, seq: number | null) => Math.min(seq ?? head.seq, head.seq);

/** The position just before the first retained event that was published at or after an instant. */
export async function seqBefore(readState: ReadState, instant: Instant): Promise<number> {
  const { seq } = await onlyRow(readState.db.lookup<{ seq: number | null }>(`SELECT ${SEQ_BEFORE}`, [instant]));
  return upToHead(readState, seq);
}

/** The same, and whether a table's `access` rule has changed since. One statement, as every poll by time asks both. */
export async function seqAndRuleBefore(readState: ReadState, instant: Instant, subject: string) {
  const { seq, hasRuleChanged } = await onlyRow(
    readState.db.lookup<{ seq: number | null; hasRuleChanged: boolean | null }>(WITH_RULE, [instant, subject]),
  );
  return { seq: upToHead(readState, seq), hasRuleChanged };
}

/** A position before every event that occurred, as the caller is told, at or after an instant. */
async function seqBeforeOccurring(visibility: Visibility, since: Instant): Promise<number> {
  // No event is published before it occurs, but a stub is dated when its source was disabled.
  return hiddenSourcesSince(visibility, since).length ? 0 : seqBefore(visibility.readState, since);
}

/** Where a reader with these arguments starts; with neither, at `otherwise`. `load` gives the cursor's event first. */
export async function startOf(
  visibility: Visibility,
  after: string | undefined,
  selection: Selection,
  otherwise: Position,
  load?: LoadKeys,
) {
  const { readState } = visibility;
  const { since } = selection;
  if (after !== undefined) {
    const position = await positionOfCursor(readState, after, load);
    const checking = checkBinding(visibility, position, selection);
    if (checking) await checking;
    const { seq } = position;
    return since && seq < readState.head.seq ? Math.max(seq, await seqBeforeOccurring(visibility, since)) : seq;
  }
  if (!since) return otherwise.seq;
  // The latest date among pruned events may be a hidden record's deadline.
  const prunedUntil =
    readState.prunedOccurredAt && (hidesAnything(visibility) ? readState.base.publishedAt : readState.prunedOccurredAt);
  if (prunedUntil && since <= prunedUntil) {
    throw resyncRequired(`This since reaches into pruned events, which occurred up to ${prunedUntil}.`);
  }
  return Math.max(readState.base.seq, await seqBeforeOccurring(visibility, since));
}
