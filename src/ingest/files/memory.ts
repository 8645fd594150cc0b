// What has to be in memory at once is weighed first, since a process that runs out of heap cannot say why.
import { getHeapStatistics } from "node:v8";
import { invalid } from "../../errors.ts";

const CHARACTER_BYTES = 4;
const VALUE_BYTES = 32;
const QUOTE = '"'.charCodeAt(0);
const SEPARATORS = new Uint8Array(128);
for (const separator of "{[,:;|\t\n") SEPARATORS[separator.charCodeAt(0)] = 1;

/** The rest of the heap is for the copies that checking and writing make. */
export const MEMORY_BUDGET = getHeapStatistics().heap_size_limit / 4;
/** A text up to this length always fits, and one past `LONGEST_TEXT` never does. */
export const SAFE_LENGTH = MEMORY_BUDGET / (CHARACTER_BYTES + VALUE_BYTES);
export const LONGEST_TEXT = Math.min(MEMORY_BUDGET / CHARACTER_BYTES, 500_000_000);

/** About the most bytes that it takes to parse a text, as JSON, a row or a list. */
export function weigh(text: string): number {
  let values = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    // Each doubled quote in a CSV cell makes a piece of text.
    values += code === QUOTE ? Number(text.charCodeAt(index + 1) === QUOTE) : (SEPARATORS[code] ?? 0);
  }
  return text.length * CHARACTER_BYTES + values * VALUE_BYTES;
}

export const fitsInMemory = (text: string) => text.length <= SAFE_LENGTH || weigh(text) <= MEMORY_BUDGET;

export const TOO_LARGE = "is too large to hold in memory";

export const tooLarge = (what: string, advice: string) =>
  invalid(`${what} ${TOO_LARGE}. ${advice}, or raise Node's heap with NODE_OPTIONS=--max-old-space-size=MEGABYTES.`);
