import type { EventFragment, RecentEventsQuery } from "../../generated/graphql.ts";

/** A run of the feed with nothing missing inside it. */
export interface Events {
  /** Newest first. */
  list: EventFragment[];
  /** The cursor to read earlier events before, if there are any. */
  earlier?: string;
}

/** As more arrive, the oldest leave the page. They can be fetched again. */
const MAX_SHOWN = 300;

export const newestSeq = (events?: Events) => events?.list[0]?.seq ?? 0;

export const eventsOf = ({ changes: { nodes, pageInfo } }: RecentEventsQuery): Events => ({
  list: nodes.toReversed(),
  earlier: (pageInfo.hasPreviousPage && pageInfo.startCursor) || undefined,
});

/** Adds events that directly follow the others. */
export function withNewer({ list, earlier }: Events, newer: EventFragment[]): Events {
  const all = [...newer, ...list];
  const kept = all.slice(0, Math.max(MAX_SHOWN, list.length));
  return { list: kept, earlier: kept.length < all.length ? kept.at(-1)?.cursor : earlier };
}

/** Joins the feed's last page to the events held. If some may lie between the two, only that page stays. */
export function withLatest(held: Events | undefined, latest: Events): Events {
  const newer = latest.list.filter(({ seq }) => seq > newestSeq(held));
  return held && newer.length < latest.list.length ? withNewer(held, newer) : latest;
}
