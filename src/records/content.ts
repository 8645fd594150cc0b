import { configure } from "safe-stable-stringify";
import { isCatalogueSubject, isJsonObject, type Json, type JsonObject } from "./document.ts";

function withoutProvenance(value: Json): Json {
  if (!isJsonObject(value)) return value;
  const { provenance: _bookkeeping, ...content } = value;
  return content;
}

/** A document without its bookkeeping. A tracked table has none. */
export function contentOf(subject: string, document: JsonObject): JsonObject {
  if (!isCatalogueSubject(subject)) return document;
  const content = withoutProvenance(document) as JsonObject;
  if (isJsonObject(content.eligibility) && Array.isArray(content.eligibility.rules)) {
    content.eligibility = { rules: content.eligibility.rules.map(withoutProvenance) };
  }
  return content;
}

/** All that `contentOf` leaves out of a catalogue document. */
export function bookkeepingOf(document: JsonObject): Json {
  const rules = isJsonObject(document.eligibility) ? (document.eligibility.rules as JsonObject[]) : [];
  return [document, ...rules].map(({ provenance }) => provenance ?? null);
}

const stringifySorted = configure({ strict: true });

/** RFC 8785 JSON. */
export const canonicalJson = (value: Json) => stringifySorted(value) as string;

/** The text whose SHA-256 is a version's `contentHash`. */
export const canonicalContent = (subject: string, document: JsonObject) => canonicalJson(contentOf(subject, document));
