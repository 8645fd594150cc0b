import type { ItemKey } from "../cache/items.ts";
import type { Removal, Version, VersionKey } from "../history/version.ts";
import type { FieldChange } from "../records/diff.ts";
import type { Summary } from "../records/summary.ts";
import type { Instant } from "../records/time.ts";
import type { Position, PublishedPosition } from "./position.ts";

/** An event before it has its place in the feed. */
export interface EventDraft extends VersionKey {
  subject: string;
  cause: string;
  removal: Removal | null;
  canonicalId: string | null;
  /** The first is its type. */
  categories: string[];
  tags: string[];
  changes: FieldChange[];
  summary: Summary | null;
  occurredAt: Instant;
}

/** A row came to a tenant from elsewhere, or went from it. */
export type Move = "entered" | "left";

/** How one caller gets an event of a tracked row. */
interface Narrowing {
  move?: Move | null;
  /** The row does not match the caller's `where` after it. */
  hasLeftFilter?: boolean;
}

export interface FeedEvent extends EventDraft, PublishedPosition, Narrowing {
  /** Of its JSON, in bytes. */
  size: number;
  versionSize?: number;
  /** Set if it was loaded with the event, for one query. A cached event has none. */
  snapshot?: Version;
}

/** Enough of an event to page by, to hide it, and to make its cursor. */
export interface EventKey extends ItemKey, Position, VersionKey, Narrowing {
  subject: string;
  /** Set if it was loaded with the event. */
  versionSize?: number;
}

/** Most of an event's bytes. A query loads only those that it reads. */
export const EVENT_PARTS = ["changes", "summary", "tags"] as const;

export type EventPart = (typeof EVENT_PARTS)[number];

/** What is loaded of a large event until it is known to fit a page. */
export type EventOutline = Omit<FeedEvent, EventPart>;

export const isWhole = (event: EventKey): event is FeedEvent => "changes" in event;
