import type { Phrase, Step, TextQuery } from "../text/query.ts";
import { NO_LANGUAGE, termKey } from "../text/stems.ts";
import { fold } from "../text/words.ts";
import {
  firstWhere,
  languagesOf,
  type Numbers,
  POSITION_BITS,
  type Posting,
  type Segment,
  type Terms,
  TITLE_POSITIONS,
} from "./segment.ts";

/** The rank that a word adds for not being in the title. It outweighs all else. */
export const NOT_IN_TITLE = 1_000;

/** Slots in order, each with its rank. A lower one is better, and no other record affects it. */
export interface Ranked {
  slots: number[];
  ranks: number[];
}

/** Without `wanted`, every slot that is not `unwanted` matches. */
export interface TextMatches {
  wanted?: Ranked;
  unwanted: number[];
}

function mergeTwo(a: Numbers, b: Numbers): number[] {
  const merged: number[] = [];
  let j = 0;
  for (let i = 0; i < a.length; i++) {
    const place = a[i] as number;
    for (; j < b.length && (b[j] as number) <= place; j++) if (b[j] !== place) merged.push(b[j] as number);
    merged.push(place);
  }
  while (j < b.length) merged.push(b[j++] as number);
  return merged;
}

function merge(lists: Numbers[]): Numbers {
  if (lists.length < 2) return lists[0] ?? [];
  // One list usually has most of the places, so that is copied only once.
  const [longest = [], ...rest] = lists.sort((a, b) => b.length - a.length);
  const half = rest.length >> 1;
  return mergeTwo(longest, half ? mergeTwo(merge(rest.slice(0, half)), merge(rest.slice(half))) : merge(rest));
}

function postingsOf({ stems, keys, prefix }: Step, language: string, terms: Terms): Posting[] {
  if (keys.length === 1) return terms.get(keys[0] as string) ?? [];
  if (!prefix) return keys.flatMap((key) => terms.get(key) ?? []);
  const ending = termKey("", language);
  const found: Posting[] = [];
  for (const [key, postings] of terms.entries(stems[0] as string)) {
    if (!key.endsWith(ending) || !key.startsWith(stems[0] as string)) continue;
    found.push(...postings.filter(({ word }) => fold(word).startsWith(prefix)));
  }
  return found;
}

/** Those of `places` that have one of `later` at a distance. */
function followedBy(places: Numbers, later: Numbers, distance: number): number[] {
  const found: number[] = [];
  for (let i = 0, j = 0; i < places.length; i++) {
    const wanted = (places[i] as number) + distance;
    while (j < later.length && (later[j] as number) < wanted) j++;
    if (j < later.length && later[j] === wanted) found.push(places[i] as number);
  }
  return found;
}

function placesOf(phrase: Phrase, language: string, terms: Terms): Numbers {
  const steps = phrase.stepsIn(language);
  let found: Numbers | undefined;
  for (const step of steps) {
    const places = merge(postingsOf(step, language, terms).map((posting) => posting.places));
    found = found ? followedBy(found, places, step.offset - (steps[0] as Step).offset) : places;
    if (!found.length) break;
  }
  return found ?? [];
}

function rank(places: Numbers): Ranked {
  const ranked: Ranked = { slots: [], ranks: [] };
  for (let at = 0; at < places.length; ) {
    const first = at;
    const slot = (places[at] as number) >> POSITION_BITS;
    while (at < places.length && (places[at] as number) >> POSITION_BITS === slot) at++;
    const isInTitle = (places[first] as number) - (slot << POSITION_BITS) < TITLE_POSITIONS;
    ranked.slots.push(slot);
    ranked.ranks.push((isInTitle ? 0 : NOT_IN_TITLE) + 1 / (1 + at - first));
  }
  return ranked;
}

/** The slots in both, with the sum of their ranks, or those in either, with the better one. */
function join(a: Ranked, b: Ranked, needsBoth: boolean): Ranked {
  const joined: Ranked = { slots: [], ranks: [] };
  for (let i = 0, j = 0; i < a.slots.length || j < b.slots.length; ) {
    const x = i < a.slots.length ? (a.slots[i] as number) : Infinity;
    const y = j < b.slots.length ? (b.slots[j] as number) : Infinity;
    const p = x <= y ? (a.ranks[i++] as number) : Infinity;
    const q = y <= x ? (b.ranks[j++] as number) : Infinity;
    if (needsBoth && x !== y) continue;
    joined.slots.push(Math.min(x, y) | 0);
    joined.ranks.push(needsBoth ? p + q : Math.min(p, q));
  }
  return joined;
}

function among(ranked: Ranked, sorted: Numbers): Ranked {
  const isKept = ranked.slots.map((slot) => sorted[firstWhere(sorted, (other) => other >= slot)] === slot);
  return { slots: ranked.slots.filter((_, at) => isKept[at]), ranks: ranked.ranks.filter((_, at) => isKept[at]) };
}

/**
 * A record matches if it has all the words, in whatever languages, or if its text in one language has all but that
 * language's stop words. So `door` is needed of English text, though Dutch can do without it.
 */
export function matchText({ wanted, unwanted }: TextQuery, segment: Segment, terms: Terms): TextMatches {
  const languages = [...languagesOf(segment).keys()];
  const find = (phrases: Phrase[], within: string[]) => {
    const lists: Numbers[] = [];
    for (const phrase of phrases) {
      for (const language of within) {
        const places = placesOf(phrase, language, terms);
        if (places.length) lists.push(places);
      }
    }
    return rank(merge(lists));
  };
  function findAll(needed: Phrase[][], within: string[]): Ranked {
    let found = find(needed[0] as Phrase[], within);
    for (const phrases of needed.slice(1)) if (found.slots.length) found = join(found, find(phrases, within), true);
    return found;
  }
  const excluded = find(unwanted, languages).slots;
  if (!wanted.length) return { unwanted: excluded };
  let found = findAll(wanted, languages);
  for (const [language, slots] of languagesOf(segment)) {
    const needed = wanted.filter((phrases) => !isOptional(phrases, language));
    if (!needed.length || needed.length === wanted.length) continue;
    // Codes have no language, so they are also found in records that have no text in this one.
    found = join(found, among(findAll(needed, [language, NO_LANGUAGE]), slots), false);
  }
  return { wanted: found, unwanted: excluded };
}

export const isOptional = (phrases: Phrase[], language: string) =>
  phrases.every((phrase) => phrase.isOptionalIn(language));
