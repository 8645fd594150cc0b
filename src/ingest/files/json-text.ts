import { randomUUID } from "node:crypto";
import { messageOf } from "../../errors.ts";
import type { Input } from "./input.ts";

const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
const LONG_DECIMAL = /[\d.]{16}|\de[+-]?\d{3}/i;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;

/** With `keepDigits`, starts a text that was a number in the file. */
export const NUMBER_MARK = randomUUID();

const losesDigits = (token: string) => /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));

const significantDigits = (number: string) => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

const changesAsDouble = (token: string) =>
  token[0] !== '"' &&
  (losesDigits(token) ||
    !Number.isFinite(Number(token)) ||
    significantDigits(String(Number(token))) !== significantDigits(token));

/** A whole number too long for a double comes back as text, with every digit. */
export function parseJson(text: string, { keepDigits }: Input): unknown {
  const [suspect, loses] = keepDigits ? [LONG_DECIMAL, changesAsDouble] : [LONG_NUMBER, losesDigits];
  if (!suspect.test(text)) return JSON.parse(text);
  // An error must speak of the text as it is written.
  JSON.parse(text);
  const mark = keepDigits ? NUMBER_MARK : "";
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (loses(token) ? `"${mark}${token}"` : token)));
}

export const causeOf = (error: unknown) =>
  messageOf(error)
    .replace(/ is not valid JSON$|( in JSON)? at position \d+.*$/, "")
    .replace(/\s+/g, " ");
