import type { Cache } from "../../cache/cache.ts";
import type { ChangeLog } from "../../cache/invalidation-log.ts";
import type { Reader } from "../../db/sql.ts";
import { invalid } from "../../errors.ts";
import type { VersionStore } from "../../history/version-store.ts";
import { sourceOf } from "../../records/document.ts";
import type { Instant } from "../../records/time.ts";
import type { EventStore } from "../read/event-store.ts";
import type { FeedState } from "./feed-state.ts";

/** What one read works from. `db` is at least as fresh as the state. */
export interface View extends FeedState {
  db: Reader;
  versions: VersionStore;
  events: EventStore;
  cache: Cache;
  changeLog: ChangeLog;
  /** The same for two views only if they hide the same from callers who are no admins. */
  hidden: string;
  /** Rises when the database turns out to have been restored. */
  epoch: number;
}

/** A view through one caller's rights. Admins see private subjects and disabled sources. */
export interface Sight {
  view: View;
  isAdmin: boolean;
}

const NONE: string[] = [];

export const hiddenSubjects = ({ view, isAdmin }: Sight) => (isAdmin ? NONE : view.privateSubjects);

export const hiddenSources = ({ view, isAdmin }: Sight) => (isAdmin ? NONE : view.disabledSources);

export const hidesAnything = (sight: Sight) => hiddenSubjects(sight).length + hiddenSources(sight).length > 0;

/** The hidden sources that were disabled at or after an instant. Without one, all of them. */
export const hiddenSourcesSince = (sight: Sight, since: Instant | undefined) =>
  hiddenSources(sight).filter((source) => !since || (sight.view.disabledAt[source] as Instant) >= since);

export const visibleSubjects = ({ view, isAdmin }: Sight) =>
  isAdmin ? [...view.publicSubjects, ...view.privateSubjects] : view.publicSubjects;

/** Whether the caller may read a record's content. */
export function canSee({ view, isAdmin }: Sight, { subject, recordId }: { subject: string; recordId: string }) {
  if (isAdmin) return true;
  if (!view.publicSubjects.includes(subject)) return false;
  return !view.disabledSources.length || !view.disabledSources.includes(sourceOf(subject, recordId));
}

/** A private subject gets the same answer as one that does not exist. */
export function checkSubject(sight: Sight, subject: string): void {
  const known = visibleSubjects(sight);
  if (known.includes(subject)) return;
  throw invalid(`Unknown subject ${JSON.stringify(subject)}. Use one of: ${known.toSorted().join(", ")}.`);
}
