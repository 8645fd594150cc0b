import type { Removal, VersionKey } from "../history/version.ts";
import { categorise } from "../records/categories.ts";
import { diff, type FieldChange } from "../records/diff.ts";
import { type CatalogueDocument, isCatalogueSubject, type JsonObject, sourceOf } from "../records/document.ts";
import { summarise } from "../records/summary.ts";
import type { Instant } from "../records/time.ts";
import type { EventDraft } from "./event.ts";
import { eventTags } from "./selection.ts";

/** A version that awaits the publisher, with what it needs of the one before. */
export interface Unpublished extends VersionKey {
  subject: string;
  cause: string;
  validFrom: Instant;
  removal: Removal | null;
  canonicalId: string | null;
  document: JsonObject;
  previousDocument: JsonObject | null;
  previousRemoval: Removal | null;
  closingSoonAt: Instant | null;
}

function whatHappened(version: Unpublished): { kinds: string[]; changes: FieldChange[] } {
  if (version.closingSoonAt) return { kinds: ["closing_soon"], changes: [] };
  if (version.removal) return { kinds: ["removed"], changes: [] };
  if (!version.previousDocument) return { kinds: ["created"], changes: [] };
  const changes = diff(version.subject, version.previousDocument, version.document);
  const kinds = categorise(version.subject, changes);
  if (version.previousRemoval) return { kinds: ["restored", ...kinds], changes };
  return { kinds: kinds.length ? kinds : ["updated"], changes };
}

export function draftEvent(version: Unpublished): EventDraft {
  const { subject, recordId } = version;
  const { kinds, changes } = whatHappened(version);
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
