import { LRUCache } from "lru-cache";
import type { Removal, VersionKey } from "../../history/version.ts";
import { categorise } from "../../records/categories.ts";
import type { FieldChange } from "../../records/diff.ts";
import { type CatalogueDocument, isCatalogueSubject, type JsonObject, sourceOf } from "../../records/document.ts";
import { summarise } from "../../records/summary.ts";
import type { Instant } from "../../records/time.ts";
import type { EventDraft } from "../event.ts";
import { ERASED_TAG, eventTags } from "../selection.ts";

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

function tagsOf(subject: string, source: string, categories: string[], [after, before]: (CatalogueDocument | null)[]) {
  const labels = (name: "regions" | "topics") => [...(after?.[name] ?? []), ...(before?.[name] ?? [])];
  return eventTags({
    types: categories,
    subjects: [subject],
    sources: [source],
    regions: labels("regions"),
    topics: labels("topics"),
  });
}

/** A tracked row's tags follow from its categories, of which a table has only a few. */
const rowTags = new LRUCache<string, string[]>({ max: 1_000 });

function rowTagsOf(subject: string, source: string, categories: string[]): string[] {
  const key = categories.join();
  let tags = rowTags.get(key);
  if (!tags) {
    tags = tagsOf(subject, source, categories, []);
    rowTags.set(key, tags);
  }
  return tags;
}

export function draftEvent(version: Unpublished, changes: FieldChange[]): EventDraft {
  const { subject, recordId } = version;
  const kinds = whatHappened(version, changes);
  const categories = kinds.map((kind) => `${subject}.${kind}`);
  const source = sourceOf(subject, recordId);
  const sides = isCatalogueSubject(subject)
    ? ([version.document, version.previousDocument] as (CatalogueDocument | null)[])
    : null;
  const after = sides?.[0];
  const tags = sides ? tagsOf(subject, source, categories, sides) : rowTagsOf(subject, source, categories);
  return {
    recordId,
    version: version.version,
    subject,
    cause: version.closingSoonAt ? "date_passed" : version.cause,
    removal: version.removal,
    canonicalId: version.canonicalId,
    categories,
    tags: after && version.removal === "erased" ? [...tags, ERASED_TAG] : tags,
    changes,
    summary: after ? summarise(after, source) : null,
    occurredAt: version.closingSoonAt ?? version.validFrom,
  };
}
