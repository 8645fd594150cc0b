import { randomUUID } from "node:crypto";
import { messageOf } from "../../errors.ts";
import type { Input } from "./input.ts";

const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
const LONG_DECIMAL = /[\d.]{16}|\de[+-]?\d{3}/i;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;
const STRING_OR_NAN = /"[^"\\]*(?:\\.[^"\\]*)*"|\bNaN\b/g;
/** Matches the first word that is no JSON, or else a string, a number or a constant. */
const STRAY_WORD =
  /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*|true|false|null|NaN|([^\s[\]{},:]|,(?=\s*[\],])|:(?=\s*[},]))/g;

/** With `keepDigits`, starts a text that was a number in the file. */
export const NUMBER_MARK = randomUUID();

const losesDigits = (token: string) => /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));

const significantDigits = (number: string) => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

const changesAsDouble = (token: string) =>
  token[0] !== '"' &&
  (losesDigits(token) ||
    !Number.isFinite(Number(token)) ||
    significantDigits(String(Number(token))) !== significantDigits(token));

/** Python writes a missing value as a bare NaN. Where every number is kept as written, it is not taken for null. */
export function parseJson(text: string, input: Input): unknown {
  try {
    return parseStrictly(text, input);
  } catch (error) {
    if (input.repair) return parseStrictly(input.repair(text), input);
    if (input.keepDigits || !text.includes("NaN")) throw error;
    return parseStrictly(
      text.replace(STRING_OR_NAN, (token) => (token === "NaN" ? "null" : token)),
      input,
    );
  }
}

/** A whole number too long for a double comes back as text, with every digit. */
function parseStrictly(text: string, { keepDigits }: Input): unknown {
  const [suspect, loses] = keepDigits ? [LONG_DECIMAL, changesAsDouble] : [LONG_NUMBER, losesDigits];
  if (!suspect.test(text)) return JSON.parse(text);
  // An error must speak of the text as it is written.
  JSON.parse(text);
  const mark = keepDigits ? NUMBER_MARK : "";
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (loses(token) ? `"${mark}${token}"` : token)));
}

/** Where a text stops being JSON. For an unexpected token, the error itself does not say. */
export function positionOf(error: unknown, text: string, { keepDigits }: Input): number | undefined {
  const [, position] = /at position (\d+)/.exec(messageOf(error)) ?? [];
  if (position) return Number(position);
  if (!/^Unexpected token/.test(messageOf(error))) return undefined;
  for (const { 0: token, 1: stray, index } of text.matchAll(STRAY_WORD)) {
    if (stray || (keepDigits && token === "NaN")) return index;
  }
  return undefined;
}

export const causeOf = (error: unknown) =>
  messageOf(error)
    .replace(/ is not valid JSON$|( in JSON)? at position \d+.*$/, "")
    .replace(/\s+/g, " ");
