// Suggestions come from the records that are served, so they show no word that a search would not.
import { POSITION_BITS } from "./index/segment.ts";
import { has } from "./index/slot-set.ts";
import { countMatches, findMatches, type Search, visitTerms, withParts } from "./search.ts";
import { MAX_QUERY_LENGTH, parseQuery } from "./text/query.ts";
import { isAnyStopWord } from "./text/stop-words.ts";
import { fold, splitWords } from "./text/words.ts";

const MOST_WORDS = 10;
const MOST_MISSPELT = 3;
const TRIED_SPELLINGS = 3;
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];

/** How many letters must be added, dropped, changed or swapped. Anything over `most` is infinite. */
function distance(a: string, b: string, most: number, i = 0, j = 0): number {
  if (Math.abs(a.length - i - (b.length - j)) > most) return Infinity;
  while (i < a.length && a[i] === b[j]) [i, j] = [i + 1, j + 1];
  if (i >= a.length && j >= b.length) return 0;
  if (!most) return Infinity;
  const from = (x: number, y: number) => distance(a, b, most - 1, i + x, j + y);
  const swapped = a[i] === b[j + 1] && a[i + 1] === b[j] ? from(2, 2) : Infinity;
  return 1 + Math.min(from(1, 0), from(0, 1), from(1, 1), swapped);
}

/** The words within one mistake of a short word or two of a longer one, the nearest and then the commonest first. */
function nearestWords(search: Search, typed: string): Promise<string[]> {
  const word = fold(typed);
  const most = word.length > 5 ? 2 : 1;
  // A mistake in the first letter is only found if the next ones are right.
  const rests = [word.slice(0, 2), word.slice(1, 3), word.charAt(0) + word.charAt(2)];
  const others = [word.slice(1, 4), ...LETTERS.flatMap((letter) => rests.map((rest) => letter + rest))];
  const starts = [word.charAt(0), ...others];
  const isRead = (key: string) => key[0] === word[0] || others.includes(key.slice(0, 3));
  return withParts(search, async (parts) => {
    const found = new Map<string, { mistakes: number; count: number }>();
    await visitTerms(search, parts, starts, ({ live }, terms) => {
      for (const [key, postings] of terms.entries("")) {
        for (const posting of isRead(key) ? postings : []) {
          const mistakes = distance(word, fold(posting.word), most);
          if (mistakes > most) continue;
          const count = Array.from(posting.places).filter((place) => has(live, place >> POSITION_BITS)).length;
          if (count) found.set(posting.word, { mistakes, count: count + (found.get(posting.word)?.count ?? 0) });
        }
      }
    });
    return [...found]
      .sort(([x, a], [y, b]) => a.mistakes - b.mistakes || b.count - a.count || (x < y ? -1 : 1))
      .map(([spelling]) => spelling);
  });
}

/** `q` with its unknown words replaced by the nearest known ones, if that finds anything. */
export async function suggestSpelling(search: Search, q: string): Promise<string | null> {
  const finds = async (text: string, filter = search.filter) =>
    countMatches(await findMatches({ ...search, filter, query: parseQuery(text) })) > 0;
  const words = (search.query?.wanted.flat() ?? []).flatMap(({ words, isPrefix }) =>
    isPrefix ? words.slice(0, -1) : words,
  );
  const choices: [typed: string, spellings: string[]][] = [];
  for (const word of [...new Set(words)].filter((word) => /^\p{L}{3,}$/u.test(word)).slice(0, MOST_WORDS)) {
    if (choices.length === MOST_MISSPELT || isAnyStopWord(fold(word)) || (await finds(word, {}))) continue;
    choices.push([word, await nearestWords(search, word)]);
  }
  if (!choices.length) return null;
  for (let attempt = 0; attempt < TRIED_SPELLINGS; attempt++) {
    const respelt = new Map(choices.map(([typed, spellings]) => [typed, spellings[attempt] ?? spellings[0]]));
    const suggestion = q.replace(/[\p{L}\p{M}\p{N}]+/gu, (word) => respelt.get(splitWords(word).join("")) ?? word);
    if (suggestion !== q && suggestion.length <= MAX_QUERY_LENGTH && (await finds(suggestion))) return suggestion;
  }
  return null;
}
