import type { Cache } from "../../cache/cache.ts";
import type { InvalidationLog } from "../../cache/invalidation-log.ts";
import type { Reader } from "../../db/sql.ts";
import { invalid } from "../../errors.ts";
import type { VersionStore } from "../../history/version-store.ts";
import { sourceOf } from "../../records/document.ts";
import type { Instant } from "../../records/time.ts";
import type { EventStore } from "../read/event-store.ts";
import type { FeedState } from "./feed-state.ts";

/** What one read works from. `db` is at least as fresh as the state. */
export interface ReadState extends FeedState {
  db: Reader;
  /** The same, for work that all callers share, which none of them may queue or cancel. */
  sharedDb: Reader;
  versions: VersionStore;
  events: EventStore;
  cache: Cache;
  invalidations: InvalidationLog;
  /** The same for two read states only if they hide the same from callers who are no admins. */
  hidden: string;
  /** Rises when the database turns out to have been restored. */
  epoch: number;
}

/** A read state through one caller's rights. Admins see private subjects and disabled sources. */
export interface Visibility {
  readState: ReadState;
  isAdmin: boolean;
}

/** The store to read versions from. Admins share the others' unless a column may have been hidden from those. */
export function versionStoreFor({ readState, isAdmin }: Visibility, unreadParts: string | undefined): VersionStore {
  const store = isAdmin && readState.redactions ? readState.versions.withHidden() : readState.versions;
  return unreadParts ? store.without(unreadParts) : store;
}

const NONE: string[] = [];

export const hiddenSubjects = ({ readState, isAdmin }: Visibility) => (isAdmin ? NONE : readState.privateSubjects);

export const hiddenSources = ({ readState, isAdmin }: Visibility) => (isAdmin ? NONE : readState.disabledSources);

export const hidesAnything = (visibility: Visibility) =>
  hiddenSubjects(visibility).length + hiddenSources(visibility).length > 0;

/** The hidden sources that were disabled at or after an instant. Without one, all of them. */
export const hiddenSourcesSince = (visibility: Visibility, since: Instant | undefined) =>
  hiddenSources(visibility).filter((source) => !since || (visibility.readState.disabledAt[source] as Instant) >= since);

export const visibleSubjects = ({ readState, isAdmin }: Visibility) =>
  isAdmin ? [...readState.publicSubjects, ...readState.privateSubjects] : readState.publicSubjects;

/** Whether the caller may read a record's content. */
export function canSee(
  { readState, isAdmin }: Visibility,
  { subject, recordId }: { subject: string; recordId: string },
) {
  if (isAdmin) return true;
  if (!readState.publicSubjects.includes(subject)) return false;
  return !readState.disabledSources.length || !readState.disabledSources.includes(sourceOf(subject, recordId));
}

/** A private subject gets the same answer as one that does not exist. */
export function checkSubject(visibility: Visibility, subject: string): void {
  const known = visibleSubjects(visibility);
  if (known.includes(subject)) return;
  throw invalid(`Unknown subject ${JSON.stringify(subject)}. Use one of: ${known.toSorted().join(", ")}.`);
}
