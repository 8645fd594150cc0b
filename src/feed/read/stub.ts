import { sourceOf } from "../../records/document.ts";
import type { EventKey, EventOutline, FeedEvent } from "../event.ts";
import { hiddenSources, type Visibility } from "../state/read-state.ts";

/** What happened to a record as a whole. Any other kind of event tells which field changed, or that a date is near. */
const TOLD_KINDS = ["created", "removed", "restored"];

/** The type of an event's stub, from a row of `tidemark.event`. */
export const STUB_TYPE_SQL = `CASE WHEN split_part(categories[1], '.', 2) = ANY ('{${TOLD_KINDS}}') THEN categories[1]
  ELSE subject || '.updated' END`;

/** An event of a disabled source for a caller who may not read it. It holds nothing derived from content. */
export interface Stub extends FeedEvent {
  hiddenSource: string;
}

export const isOfHiddenSource = (event: EventKey): event is Stub => "hiddenSource" in event;

/** Whether the caller gets neither the version nor the record of an event. */
export const isStub = (event: EventKey) => isOfHiddenSource(event) || event.move === "left";

/** A key as a caller gets it. That of a stub has neither a version nor a size. */
export function keyAsServed(visibility: Visibility, key: EventKey): EventKey {
  const { seq, nonce, subject, recordId } = key;
  if (!hiddenSources(visibility).includes(sourceOf(subject, recordId))) return key;
  return { seq, nonce, subject, recordId, version: 0, size: 0 };
}

/** An event as a caller gets it: itself, or its stub. */
export function asServed(visibility: Visibility, event: EventOutline): EventOutline | Stub {
  const { seq, nonce, subject, recordId } = event;
  const hiddenSource = sourceOf(subject, recordId);
  if (!hiddenSources(visibility).includes(hiddenSource)) return event;
  const kind = TOLD_KINDS.find((told) => event.categories[0] === `${subject}.${told}`);
  return {
    hiddenSource,
    seq,
    nonce,
    publishedAt: event.publishedAt,
    subject,
    recordId,
    // Version numbers would tell a closing_soon, which makes no version, from a change.
    version: 0,
    cause: "source_disabled",
    removal: kind === "removed" ? "source_disabled" : null,
    canonicalId: null,
    categories: [`${subject}.${kind ?? "updated"}`],
    tags: [],
    changes: [],
    summary: null,
    // Its own date can be a deadline.
    occurredAt: visibility.readState.disabledAt[hiddenSource] as string,
    size: 0,
  };
}
