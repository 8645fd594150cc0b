import type { FieldChange } from "./diff.ts";
import type { Json } from "./document.ts";

/** The most that a list of changes takes, as JSON in UTF-8. */
export const MAX_CHANGES_BYTES = 16_000_000;

export const SIDES = ["before", "after"] as const;
type Side = (typeof SIDES)[number];

const NEEDS_ESCAPES = /["\\\p{Cc}\p{Cs}]/u;
const SLICE_LENGTH = 100_000;

/** A string as JSON without its quotes, in slices, because escapes can make it six times as long. */
export function* escapedSlices(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const splitsPair = (text.codePointAt(start + SLICE_LENGTH - 1) ?? 0) > 0xffff;
    const end = start + SLICE_LENGTH + Number(splitsPair);
    yield JSON.stringify(text.slice(start, end)).slice(1, -1);
    start = end;
  }
}

/** The size of a value's JSON in UTF-8, without making that JSON. */
export function jsonBytes(value: Json | undefined): number {
  if (typeof value === "string" && !NEEDS_ESCAPES.test(value)) return Buffer.byteLength(value) + 2;
  let bytes = 1;
  if (typeof value === "string") {
    for (const slice of escapedSlices(value)) bytes += Buffer.byteLength(slice);
    return bytes + 1;
  }
  if (typeof value !== "object" || value === null) return String(value).length;
  if (Array.isArray(value)) for (const item of value) bytes += jsonBytes(item) + 1;
  else for (const name of Object.keys(value)) bytes += jsonBytes(name) + jsonBytes(value[name]) + 2;
  return Math.max(bytes, 2);
}

/** A change without the value of one side. */
const omitSide = (change: FieldChange, side: Side): FieldChange => ({
  ...change,
  [side]: null,
  omitted: SIDES.filter((each) => each === side || change.omitted?.includes(each)),
});

/** A field that changed, with neither of its values. */
export const omittedChange = (field: string): FieldChange => ({
  field,
  before: null,
  after: null,
  omitted: [...SIDES],
});

/** Undefined if the changes are too large even without their values. */
function omitLargest(changes: FieldChange[]): FieldChange[] | undefined {
  let excess = jsonBytes(changes) - MAX_CHANGES_BYTES;
  if (excess <= 0) return changes;
  const sizes = changes.flatMap((change) => SIDES.map((side) => jsonBytes(change[side])));
  const largestFirst = [...sizes.keys()].sort((a, b) => (sizes[b] as number) - (sizes[a] as number));
  const bounded = [...changes];
  for (const place of largestFirst) {
    const [index, side] = [place >> 1, SIDES[place & 1] as Side];
    const change = bounded[index] as FieldChange;
    const markBytes = (change.omitted ? `,"${side}"` : `,"omitted":["${side}"]`).length;
    const saved = (sizes[place] as number) - "null".length - markBytes;
    if (saved <= 0) continue;
    bounded[index] = omitSide(change, side);
    excess -= saved;
    if (excess <= 0) return bounded;
  }
  return undefined;
}

/** One change for each top-level field. Those that stand for changes further down have no values. */
export function collapseChanges(changes: FieldChange[]): FieldChange[] {
  const byField = new Map<string, FieldChange>();
  for (const change of changes) {
    const field = change.field.split(".", 1)[0] as string;
    byField.set(field, field === change.field && !byField.has(field) ? change : omittedChange(field));
  }
  return [...byField.values()];
}

/**
 * Changes that fit in `MAX_CHANGES_BYTES`: the same array if they do already. The largest values are omitted first.
 * If the fields' names alone are too large, only top-level fields are named.
 */
export function boundChanges(changes: FieldChange[]): FieldChange[] {
  return omitLargest(changes) ?? omitLargest(collapseChanges(changes)) ?? [];
}
