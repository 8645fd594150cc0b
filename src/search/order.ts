import { NOT_IN_TITLE } from "./index/match-text.ts";
import { MemorySegment } from "./index/memory-segment.ts";
import type { HeldSegment } from "./index/node-index.ts";
import { type Column, firstWhere, type Numbers } from "./index/segment.ts";
import { has, lowestSlot } from "./index/slot-set.ts";
import type { Matches } from "./search.ts";

export type RecordOrder = "RELEVANCE" | "CLOSES_SOONEST" | "RECENTLY_UPDATED" | "AMOUNT_DESC";

/** Every order ascends by a key and then by id. */
export interface Place {
  key: number;
  id: string;
}

export interface Hit extends Place {
  segment: HeldSegment;
  slot: number;
}

/** A key is a column's value times a factor, or infinite for a record without one. */
const KEYS = {
  CLOSES_SOONEST: ["closesAt", 1],
  RECENTLY_UPDATED: ["updatedAt", -1],
  AMOUNT_DESC: ["amount", -1],
  ID: ["version", 0],
} satisfies Record<string, [Column, number]>;

const keyOf = (value: number, factor: number) => (Number.isNaN(value) ? Infinity : value * factor);

const ranges = new WeakMap<Numbers, [least: number, most: number]>();

/** No key of a segment is lower. */
function floorOf(segment: HeldSegment, column: Column, factor: number): number {
  if (segment instanceof MemorySegment) return -Infinity;
  const values = segment.columns[column];
  let range = ranges.get(values);
  if (!range) {
    const known = Array.from(values).filter((value) => !Number.isNaN(value));
    range = [Math.min(...known), Math.max(...known)];
    ranges.set(values, range);
  }
  return range[factor < 0 ? 1 : 0] * factor;
}

/** The first hits of those that it is offered, in order. */
class FirstHits {
  readonly hits: Hit[] = [];
  /** No hit with a higher key is kept. */
  ceiling = Infinity;
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** False if it comes after all that are kept. */
  offer(key: number, segment: HeldSegment, slot: number): boolean {
    const { hits } = this;
    const id = segment.ids[slot] as string;
    const isFull = hits.length === this.#limit;
    if (isFull && key === this.ceiling && id > (hits.at(-1) as Hit).id) return false;
    let at = isFull ? hits.length - 1 : hits.length;
    for (; at > 0; at--) {
      const other = hits[at - 1] as Hit;
      if (other.key < key || (other.key === key && other.id < id)) break;
      hits[at] = other;
    }
    hits[at] = { key, id, segment, slot };
    if (hits.length === this.#limit) this.ceiling = (hits.at(-1) as Hit).key;
    return true;
  }
}

/** Visits a segment's slots in order. In a packed one that is id order, so ties need few comparisons of ids. */
function offerer(first: FirstHits, segment: HeldSegment, after: Place | undefined) {
  const { ids } = segment;
  const isSorted = !(segment instanceof MemorySegment);
  const firstAfter = after && isSorted ? firstWhere(ids, (id) => id > after.id) : 0;
  let lostKey = Number.NaN;
  return (key: number, slot: number) => {
    if (key === lostKey) return;
    if (after && key <= after.key) {
      if (key < after.key || (isSorted ? slot < firstAfter : (ids[slot] as string) <= after.id)) return;
    }
    if (!first.offer(key, segment, slot) && isSorted) lostKey = key;
  };
}

function offerByRank(first: FirstHits, { segment, slots, ranked }: Matches, after: Place | undefined): void {
  if (!ranked) return;
  const offer = offerer(first, segment, after);
  for (let at = 0; at < ranked.slots.length; at++) {
    const rank = ranked.ranks[at] as number;
    const slot = ranked.slots[at] as number;
    if (rank > first.ceiling || !has(slots, slot)) continue;
    // Of titles that have all the words, a shorter one comes first.
    const length = rank < NOT_IN_TITLE ? Math.min(segment.columns.titleLength[slot] as number, NOT_IN_TITLE / 2) : 0;
    if (rank + length <= first.ceiling) offer(rank + length, slot);
  }
}

/** The first `limit` matches after a place. */
export function firstHits(matches: Matches[], order: RecordOrder | "ID", limit: number, after?: Place): Hit[] {
  const first = new FirstHits(limit);
  if (order === "RELEVANCE") {
    for (const some of matches) offerByRank(first, some, after);
    return first.hits;
  }
  const [column, factor] = KEYS[order];
  const floors = matches.map(({ segment, slots }) => ({ segment, slots, floor: floorOf(segment, column, factor) }));
  for (const { segment, slots, floor } of floors.sort((a, b) => a.floor - b.floor || 0)) {
    if (floor > first.ceiling) break;
    const offer = offerer(first, segment, after);
    const values = segment.columns[column];
    for (let at = 0; at < slots.length; at++) {
      for (let bits = slots[at] as number; bits; bits &= bits - 1) {
        const slot = lowestSlot(at, bits);
        const key = keyOf(values[slot] as number, factor);
        if (key <= first.ceiling) offer(key, slot);
      }
    }
  }
  return first.hits;
}
