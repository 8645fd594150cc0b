import type { Conditions, Range } from "../../records/facets.ts";
import type { TextMatches } from "./match-text.ts";
import type { Numbers, Segment } from "./segment.ts";
import { add, emptySet, intersect, lowestSlot, remove, type SlotSet, unionOf } from "./slot-set.ts";

/** Keeps the slots whose value passes. A missing value, NaN, fails every comparison. */
function keepWithin(set: SlotSet, values: Numbers, { from, to }: Range, orNone: boolean): void {
  for (let at = 0; at < set.length; at++) {
    let kept = set[at] as number;
    for (let bits = kept; bits; bits &= bits - 1) {
      const value = values[lowestSlot(at, bits)] as number;
      if (orNone ? value < from || value > to : !(value >= from && value <= to)) kept ^= bits & -bits;
    }
    set[at] = kept;
  }
}

function slotsWith({ facet, codes, orNone }: Conditions["facets"][number], { ids, labels }: Segment): Numbers[] {
  if (facet === "ids") return [codes.map((id) => ids.indexOf(id)).filter((slot) => slot >= 0)];
  const lists = codes.map((code) => labels.get(facet)?.get(code));
  if (orNone) lists.push(labels.get("none")?.get(facet));
  return lists.filter((slots) => slots !== undefined);
}

/** Those of a segment's candidates that meet the conditions and have the words. Undefined if it is plain that none do. */
export function matchSlots(
  segment: Segment,
  candidates: SlotSet,
  { facets, amount, closesAt }: Conditions,
  text: TextMatches | undefined,
): SlotSet | undefined {
  if (text?.wanted?.slots.length === 0) return undefined;
  const set = candidates.slice();
  for (const condition of facets) {
    const lists = slotsWith(condition, segment);
    if (!lists.length) return undefined;
    intersect(set, unionOf(lists, segment.ids.length));
  }
  if (text?.wanted) {
    const wanted = emptySet(segment.ids.length);
    for (const slot of text.wanted.slots) add(wanted, slot);
    intersect(set, wanted);
  }
  for (const slot of text?.unwanted ?? []) if (slot >> 5 < set.length) remove(set, slot);
  if (amount) keepWithin(set, segment.columns.amount, amount, amount.orNone);
  if (closesAt) keepWithin(set, segment.columns.closesAt, closesAt, false);
  return set;
}
