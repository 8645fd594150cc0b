import { invalid } from "../errors.ts";

const MAX_LENGTH = 1_000;
const MAX_TERMS = 50;

/** One phrase of each list in `wanted` must occur, and none of `unwanted`. A word is a phrase of one. */
export interface Terms {
  wanted: string[][];
  unwanted: string[];
}

// Phones and word processors curl quotes as they are typed. A quote left open runs to the end.
const QUOTES = /[“”„«»]/g;
const TERM = /(-?)(?:"([^"]*)"?|([^\s"]+))/g;

/** Reads words, "quoted phrases", OR and -exclusions. Undefined for a blank search. */
export function parseTerms(q: string | null | undefined): Terms | undefined {
  if (!q?.trim()) return undefined;
  if (q.length > MAX_LENGTH) throw invalid(`q holds at most ${MAX_LENGTH} characters; got ${q.length}.`);
  const found = [...q.replace(QUOTES, '"').matchAll(TERM)];
  if (found.length > MAX_TERMS) throw invalid(`q holds at most ${MAX_TERMS} words or phrases; got ${found.length}.`);

  const terms: Terms = { wanted: [], unwanted: [] };
  let alternatives: string[] | undefined;
  for (const [, minus, quoted, word] of found) {
    const phrase = quoted ?? word ?? "";
    if (word === "OR" && !minus && terms.wanted.length) {
      alternatives = terms.wanted.at(-1);
      continue;
    }
    if (minus) terms.unwanted.push(phrase);
    else if (alternatives) alternatives.push(phrase);
    else terms.wanted.push([phrase]);
    alternatives = undefined;
  }
  return terms;
}
