import { type PageArguments, pageDirection } from "../../paging/page-size.ts";
import type { Instant } from "../../records/time.ts";
import type { EventKey } from "../event.ts";
import { feedCursor, type Position } from "../position.ts";
import type { ChangeFilter } from "../selection.ts";
import type { Sight, View } from "../state/read-state.ts";
import { seqOfCursor, startOf } from "./locate.ts";
import { readEvents, select } from "./read.ts";

export interface FeedArguments {
  filter?: ChangeFilter | null;
  since?: Instant | null;
  after?: string | null;
}

export interface FeedPage {
  keys: EventKey[];
  cursorOf(key: EventKey): string;
  hasNextPage: boolean;
  hasPreviousPage: boolean;
  endCursor: string;
}

async function positionAt(view: View, seq: number): Promise<Position> {
  if (seq <= view.base.seq) return view.base;
  return seq === view.head.seq ? view.head : ((await view.events.keysOf([seq]))[0] as Position);
}

export async function readFeedPage(
  sight: Sight,
  args: FeedArguments & PageArguments,
  withVersions: boolean,
): Promise<FeedPage> {
  const { size, backwards } = pageDirection(args);
  const selection = select(sight, args.filter, args.since);
  const { view } = sight;
  const after = await startOf(sight, args.after ?? undefined, selection.since, view.base);
  const through = args.before == null ? view.head.seq : Math.max(after, (await seqOfCursor(view, args.before)) - 1);
  const extent = { size, backwards, withVersions, db: view.db };
  const { rows, hasMore } = await readEvents(sight, selection, { after, through }, extent);
  const keys = backwards ? rows.reverse() : rows;
  const last = keys.at(-1);
  return {
    keys,
    cursorOf: feedCursor,
    hasNextPage: backwards ? args.before != null : hasMore,
    hasPreviousPage: backwards ? hasMore : args.after != null && after > view.base.seq,
    // An empty page moves its reader past the events that the filter refused.
    endCursor: feedCursor(last ?? (await positionAt(view, hasMore && !backwards ? after : through))),
  };
}
