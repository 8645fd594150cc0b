import { randomUUID } from "node:crypto";
import { invalid, messageOf } from "../../errors.ts";
import { isJsonObject } from "../../records/document.ts";
import { type Input, MAX_LINE_LENGTH, nameOf, readBytes, readText } from "./input.ts";

/** One value of a JSON array or line of JSON Lines. */
export interface JsonRecord {
  value: unknown;
  place: string;
  problem?: string;
}

const WHOLE_FILE_LIMIT = { bytes: 256_000_000, advice: "Use JSON Lines, which has no limit." };
const BATCH_SIZE = 1_000;
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
const LONG_DECIMAL = /[\d.]{16}|\de[+-]?\d{3}/i;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;
const WRAPPER_NAMES = /^(data|documents|items|notices|records|results|rows|subsidies)$/i;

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
function parseJson(text: string, { keepDigits }: Input): unknown {
  const value = JSON.parse(text);
  const [suspect, loses] = keepDigits ? [LONG_DECIMAL, changesAsDouble] : [LONG_NUMBER, losesDigits];
  if (!suspect.test(text)) return value;
  const mark = keepDigits ? NUMBER_MARK : "";
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (loses(token) ? `"${mark}${token}"` : token)));
}

const causeOf = (error: unknown) =>
  messageOf(error)
    .replace(/ is not valid JSON$|( in JSON)? at position \d+.*$/, "")
    .replace(/\s+/g, " ");

export async function readJson(input: Input): Promise<unknown> {
  let text = "";
  for await (const piece of readText(input, readBytes(input, WHOLE_FILE_LIMIT))) text += piece;
  if (text.trim() === "") throw invalid(`${nameOf(input)} is empty.`);
  try {
    return parseJson(text, input);
  } catch (error) {
    const [, position] = /at position (\d+)/.exec(messageOf(error)) ?? [];
    const line = position ? `, line ${text.slice(0, Number(position)).split("\n").length}` : "";
    const advice = /after JSON/.test(messageOf(error)) ? " If it has one record a line, add --format jsonl." : "";
    throw invalid(`${nameOf(input)}${line}: is not valid JSON (${causeOf(error)}).${advice}`);
  }
}

/** The records of an array, of an object that wraps one array of them, or the one record that has a `key` field. */
export function recordsIn(input: Input, json: unknown, key: string): unknown[] {
  if (Array.isArray(json)) return json;
  if (!isJsonObject(json)) throw invalid(`${nameOf(input)} holds neither a record nor a list of records.`);
  const lists = Object.entries(json).filter(
    ([name, value]) => Array.isArray(value) && (value.length ? isJsonObject(value[0]) : WRAPPER_NAMES.test(name)),
  );
  const [first, second] = lists;
  if (!first || Object.hasOwn(json, key)) return [json];
  if (!second) return first[1] as unknown[];
  const names = lists.map(([name]) => JSON.stringify(name)).join(", ");
  throw invalid(`${nameOf(input)} holds several lists (${names}). Choose one with \`records\` in a --map module.`);
}

export function* numbered(input: Input, values: unknown[]): Generator<JsonRecord[]> {
  for (let start = 0; start < values.length; start += BATCH_SIZE) {
    const batch = values.slice(start, start + BATCH_SIZE);
    yield batch.map((value, index) => ({ value, place: `${nameOf(input)}, record ${start + index + 1}` }));
  }
}

export async function* readJsonLines(input: Input): AsyncGenerator<JsonRecord[]> {
  const name = nameOf(input);
  let lineNumber = 0;

  function parseLines(lines: string[]) {
    const records: JsonRecord[] = [];
    for (const line of lines) {
      const place = `${name}, line ${++lineNumber}`;
      if (line.length > MAX_LINE_LENGTH) throw invalid(`${place}: is longer than ${MAX_LINE_LENGTH} characters.`);
      // Trimming also drops the byte-order marks that joining files leaves behind.
      const text = line.trim();
      if (lineNumber === 1 && (text === "{" || text.startsWith("["))) {
        throw invalid(`${name} does not have one record a line. If it is one JSON value, add --format json.`);
      }
      try {
        if (text) records.push({ value: parseJson(text, input), place });
      } catch (error) {
        records.push({ value: undefined, place, problem: `is not valid JSON (${causeOf(error)})` });
      }
    }
    return records;
  }

  let unfinished = "";
  for await (const piece of readText(input)) {
    const lines = piece.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield parseLines(unfinished.length > MAX_LINE_LENGTH ? [...lines, unfinished] : lines);
  }
  yield parseLines([unfinished]);
}
