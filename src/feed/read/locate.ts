import type { Maybe } from "../../cache/items.ts";
import { onlyRow } from "../../db/sql.ts";
import { invalidCursor } from "../../paging/cursor.ts";
import type { Instant } from "../../records/time.ts";
import { type Position, type PublishedPosition, readFeedCursor, resyncRequired } from "../position.ts";
import { hiddenSourcesSince, hidesAnything, type Sight, type View } from "../state/read-state.ts";

async function verified<Found extends Position>(
  view: View,
  { seq, nonce }: Position,
  load: (seqs: number[]) => Maybe<Found[]>,
): Promise<Found | PublishedPosition> {
  if (seq < view.base.seq) throw resyncRequired("This cursor is older than the retained events.");
  const end = [view.base, view.head].find((position) => position.seq === seq);
  const [found] = end ? [end] : seq < view.head.seq ? await load([seq]) : [];
  if (found?.nonce !== nonce) throw resyncRequired("This cursor is from another database, or from before a restore.");
  return found;
}

/** Checks that a position is one of this feed, and that all events after it are retained. */
export const verifyPosition = (view: View, position: Position): Promise<PublishedPosition> =>
  verified(view, position, (seqs) => view.events.getMany(seqs));

export async function seqOfCursor(view: View, cursor: string): Promise<number> {
  const position = readFeedCursor(cursor);
  if (!position) throw invalidCursor("the feed");
  return (await verified(view, position, (seqs) => view.events.keysOf(seqs))).seq;
}

/** The position just before the first retained event that was published at or after an instant. */
export async function seqBefore(view: View, instant: Instant): Promise<number> {
  const { seq } = await onlyRow(
    view.db.lookup<{ seq: number | null }>(
      `SELECT min(seq) - 1 AS seq FROM (SELECT seq FROM tidemark.event WHERE published_at =
         (SELECT min(published_at) FROM tidemark.event WHERE published_at >= $1) OFFSET 0) publication`,
      [instant],
    ),
  );
  return Math.min(seq ?? view.head.seq, view.head.seq);
}

/** A position before every event that occurred, as the caller is told, at or after an instant. */
async function seqBeforeOccurring(sight: Sight, since: Instant): Promise<number> {
  // No event is published before it occurs, but a stub is dated when its source was disabled.
  return hiddenSourcesSince(sight, since).length ? 0 : seqBefore(sight.view, since);
}

/** Where a reader with these arguments starts; with neither, at `otherwise`. */
export async function startOf(
  sight: Sight,
  after: string | undefined,
  since: Instant | undefined,
  otherwise: Position,
) {
  const { view } = sight;
  if (after !== undefined) {
    const seq = await seqOfCursor(view, after);
    return since && seq < view.head.seq ? Math.max(seq, await seqBeforeOccurring(sight, since)) : seq;
  }
  if (!since) return otherwise.seq;
  // The latest date among pruned events may be a hidden record's deadline.
  const prunedUntil = view.prunedOccurredAt && (hidesAnything(sight) ? view.base.publishedAt : view.prunedOccurredAt);
  if (prunedUntil && since <= prunedUntil) {
    throw resyncRequired(`This since reaches into pruned events, which occurred up to ${prunedUntil}.`);
  }
  return Math.max(view.base.seq, await seqBeforeOccurring(sight, since));
}
