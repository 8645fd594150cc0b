import { andThen, type MaybePromise } from "../../cache/items.ts";
import { type PageArguments, pageDirection } from "../../paging/page-size.ts";
import { cursorFor } from "../binding.ts";
import type { EventKey } from "../event.ts";
import type { Position } from "../position.ts";
import { catchUpFor } from "../row-condition.ts";
import type { ChangeFilter, Period } from "../selection.ts";
import { checkNotAwaited, type ReadState, tenantSubjects, type Visibility } from "../state/read-state.ts";
import { positionOfCursor, startOf } from "./locate.ts";
import { firstTakeOf, readEvents, select, seqsIn } from "./read.ts";
import type { Extent } from "./search.ts";

export interface FeedArguments extends Period {
  filter?: ChangeFilter | null;
  after?: string | null;
}

export interface FeedPage {
  keys: EventKey[];
  cursorOf(key: EventKey): string;
  hasNextPage: boolean;
  hasPreviousPage: boolean;
  endCursor: string;
}

async function positionAt(readState: ReadState, seq: number): Promise<Position> {
  if (seq <= readState.base.seq) return readState.base;
  return seq === readState.head.seq ? readState.head : ((await readState.events.keysOf([seq]))[0] as Position);
}

export async function readFeedPage(
  visibility: Visibility,
  args: FeedArguments & PageArguments,
  withVersions: boolean,
): Promise<FeedPage> {
  const { size, backwards } = pageDirection(args);
  const catchingUp = catchUpFor(visibility, args.filter?.where);
  if (catchingUp) await catchingUp;
  const selection = select(visibility, args.filter, args);
  checkNotAwaited(visibility, (subject) => selection.mayTake(subject));
  const { readState } = visibility;
  const extent: Extent = { size, backwards, withVersions, db: readState.db };
  // One statement then checks the cursor and gives the page.
  function loadWithNext([seq]: number[]): MaybePromise<EventKey[]> {
    const seqs = seqsIn({ after: (seq as number) - 1, through: readState.head.seq }, 1 + firstTakeOf(size), false);
    return andThen(readState.events.keysOf(seqs, withVersions), (keys) => {
      extent.first = keys.slice(1);
      return keys;
    });
  }
  const takesNext = selection.takesAll && !backwards && args.before == null && !tenantSubjects(visibility).length;
  const load = takesNext ? loadWithNext : undefined;
  const after = await startOf(visibility, args.after ?? undefined, selection, readState.base, load);
  const through =
    args.before == null
      ? readState.head.seq
      : Math.max(after, (await positionOfCursor(readState, args.before)).seq - 1);
  const { rows, hasMore, reached } = await readEvents(visibility, selection, { after, through }, extent);
  const keys = backwards ? rows.reverse() : rows;
  const last = reached === undefined ? keys.at(-1) : await positionAt(readState, reached);
  return {
    keys,
    cursorOf: (key) => cursorFor(visibility, key),
    hasNextPage: backwards ? args.before != null : hasMore,
    hasPreviousPage: backwards ? hasMore : args.after != null && after > readState.base.seq,
    // An empty page moves its reader past the events that the filter refused.
    endCursor: cursorFor(visibility, last ?? (await positionAt(readState, hasMore && !backwards ? after : through))),
  };
}
