import type { Removal, VersionKey } from "../../history/version.ts";
import { categorise } from "../../records/categories.ts";
import type { FieldChange } from "../../records/diff.ts";
import { type CatalogueDocument, isCatalogueSubject, type JsonObject, sourceOf } from "../../records/document.ts";
import { summarise } from "../../records/summary.ts";
import type { Instant } from "../../records/time.ts";
import type { EventDraft } from "../event.ts";
import { eventTags } from "../selection.ts";

/** A version that awaits the publisher, with what it needs of the one before. */
export interface Unpublished extends VersionKey {
  subject: string;
  cause: string;
  validFrom: Instant;
  removal: Removal | null;
  canonicalId: string | null;
  /** Both are null for a tracked row that is removed, or is too large to load whole. */
  document: JsonObject | null;
  previousDocument: JsonObject | null;
  previousRemoval: Removal | null;
  closingSoonAt: Instant | null;
}

/** Whether the version's event lists what differs from the version before. */
export const hasChanges = ({ closingSoonAt, removal, version }: Unpublished) =>
  !closingSoonAt && !removal && version > 1;

function whatHappened(version: Unpublished, changes: FieldChange[]): string[] {
  if (version.closingSoonAt) return ["closing_soon"];
  if (version.removal) return ["removed"];
  if (version.version === 1) return ["created"];
  const kinds = categorise(version.subject, changes);
  if (version.previousRemoval) return ["restored", ...kinds];
  return kinds.length ? kinds : ["updated"];
}

export function draftEvent(version: Unpublished, changes: FieldChange[]): EventDraft {
  const { subject, recordId } = version;
  const kinds = whatHappened(version, changes);
  const categories = kinds.map((kind) => `${subject}.${kind}`);
  const source = sourceOf(subject, recordId);
  const sides = isCatalogueSubject(subject) ? [version.document, version.previousDocument] : [];
  const [after, before] = sides as (CatalogueDocument | null)[];
  return {
    recordId,
    version: version.version,
    subject,
    cause: version.closingSoonAt ? "date_passed" : version.cause,
    removal: version.removal,
    canonicalId: version.canonicalId,
    categories,
    tags: eventTags({
      types: categories,
      subjects: [subject],
      sources: [source],
      regions: [...(after?.regions ?? []), ...(before?.regions ?? [])],
      topics: [...(after?.topics ?? []), ...(before?.topics ?? [])],
    }),
    changes,
    summary: after ? summarise(after, source) : null,
    occurredAt: version.closingSoonAt ?? version.validFrom,
  };
}
