import { MAX_CHANGES_BYTES } from "./bounded-changes.ts";
import { contentOf } from "./content.ts";
import { isCatalogueSubject, isJsonObject, type Json, type JsonObject } from "./document.ts";

export type FieldChange = {
  field: string;
  before: Json;
  after: Json;
  /** The sides that were too large to send, and are null for that reason. */
  omitted?: ("before" | "after")[];
};

const RULES = "eligibility.rules";

const own = (object: JsonObject, name: string) => (Object.hasOwn(object, name) ? object[name] : undefined);

export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  const names = Object.keys(a);
  return names.length === Object.keys(b).length && names.every((name) => sameJson(a[name], own(b, name)));
}

const namesIn = (a: JsonObject, b: JsonObject) => [...new Set([...Object.keys(a), ...Object.keys(b)])].sort();

/** Most fields are equal scalars, which need neither sorting nor a path. */
function namesThatMayDiffer(a: JsonObject, b: JsonObject): string[] {
  const names = Object.keys(a).filter((name) => a[name] !== b[name]);
  for (const name of Object.keys(b)) if (!Object.hasOwn(a, name)) names.push(name);
  return names.sort();
}

const rulesById = (rules: Json): JsonObject =>
  Object.fromEntries(((rules ?? []) as JsonObject[]).map((rule) => [rule.id, rule]));

/** The least JSON that a change takes besides its field's name. */
const SMALLEST_CHANGE = '{"field":"","before":0,"after":1},'.length;

/**
 * What differs in content between two documents of a subject, leaf by leaf in field order. If the leaves' names alone
 * pass `MAX_CHANGES_BYTES`, whole top-level fields are compared instead.
 */
export function diff(subject: string, from: JsonObject, to: JsonObject): FieldChange[] {
  const changes: FieldChange[] = [];
  const hasRules = isCatalogueSubject(subject);
  let room = MAX_CHANGES_BYTES;

  function compareEach(before: JsonObject, after: JsonObject, path: (name: string) => string, whole = false) {
    for (const name of namesThatMayDiffer(before, after)) {
      compare(path(name), own(before, name) ?? null, own(after, name) ?? null, whole);
    }
  }

  function compare(field: string, before: Json, after: Json, whole: boolean) {
    if (room < 0 || sameJson(before, after)) return;
    if (hasRules && field === RULES) {
      return compareEach(rulesById(before), rulesById(after), (id) => `${field}[${id}]`, true);
    }
    const found = changes.length;
    const [left, right] = [before ?? {}, after ?? {}];
    if (!whole && isJsonObject(left) && isJsonObject(right)) compareEach(left, right, (name) => `${field}.${name}`);
    // With no leaf to blame, as between null and {}, the field itself is the change.
    if (changes.length > found) return;
    changes.push({ field, before, after });
    room -= field.length + SMALLEST_CHANGE;
  }

  const [before, after] = [contentOf(subject, from), contentOf(subject, to)];
  compareEach(before, after, (name) => name);
  if (room >= 0) return changes;
  return wholeFields(before, after).filter((change) => !sameJson(change.before, change.after));
}

/** Both sides of every top-level field, whether they differ or not. */
export const wholeFields = (before: JsonObject, after: JsonObject): FieldChange[] =>
  namesIn(before, after).map((field) => ({
    field,
    before: own(before, field) ?? null,
    after: own(after, field) ?? null,
  }));
