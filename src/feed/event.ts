import type { Removal, VersionKey } from "../history/version.ts";
import type { FieldChange } from "../records/diff.ts";
import type { Summary } from "../records/summary.ts";
import type { Instant } from "../records/time.ts";
import type { PublishedPosition } from "./position.ts";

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

export interface FeedEvent extends EventDraft, PublishedPosition {
  /** Of its JSON, in bytes. */
  size: number;
  /** Filled in on first use. */
  cursor?: string;
}
