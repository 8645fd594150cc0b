// Reads a JSON file of any size as one value, whose long arrays wait in a spool.
import { randomUUID } from "node:crypto";
import { invalid, messageOf } from "../../errors.ts";
import { isJsonObject } from "../../records/document.ts";
import { type Input, nameOf, readBytes, readText } from "./input.ts";
import { JsonSplitter } from "./json-splitter.ts";
import { causeOf, parseJson, positionOf } from "./json-text.ts";
import { lazyArray, type Part } from "./lazy-array.ts";
import { fitsInMemory, LONGEST_TEXT, MEMORY_BUDGET, SAFE_LENGTH, tooLarge, weigh } from "./memory.ts";
import { Spool } from "./spool.ts";

export interface JsonFile {
  lazyArrays: unknown[][];
  /** The file's value, with these arrays in the places of the lazy ones. */
  with(arrays: unknown[][]): unknown;
}

const FILE_LIMIT = { bytes: 2_000_000_000, advice: "Use JSON Lines, which has no limit." };
/** A shorter file is parsed in one go. */
const WHOLE_LENGTH = Math.min(SAFE_LENGTH, 8_000_000);
/** How much of a text that is too large is searched for a syntax error, which would be the likelier cause. */
const SEARCHED_LENGTH = 1_000_000;
/** `[ARRAY_MARK, n]` stands for the nth lazy array. */
const ARRAY_MARK = randomUUID();

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Gives a way to put arrays in the places of their marks. */
function placeholdersIn(value: unknown): JsonFile["with"] {
  const root = { value };
  const places: [holder: Record<string, unknown>, name: string, index: number][] = [];
  const holders: Record<string, unknown>[] = [root];
  for (const holder of holders) {
    for (const name in holder) {
      const member = holder[name];
      if (isJsonObject(member)) holders.push(member);
      else if (Array.isArray(member) && member[0] === ARRAY_MARK) places.push([holder, name, member[1]]);
    }
  }
  return (arrays) => {
    for (const [holder, name, index] of places) holder[name] = arrays[index];
    return root.value;
  };
}

class JsonFileReader {
  readonly #input: Input;
  readonly #spool: Spool;
  readonly #splitter = new JsonSplitter((isLast) => this.#takePart(isLast));
  readonly #arrays: unknown[][] = [];
  #parts: Part[] = [];
  /** The line breaks of each part, and where in the outline it was cut out. */
  readonly #cuts: { at: number; lines: number }[] = [];
  /** Of what stays in memory. */
  #weight = 0;

  constructor(input: Input, spool: Spool) {
    this.#input = input;
    this.#spool = spool;
  }

  async read(): Promise<JsonFile> {
    const splitter = this.#splitter;
    let waiting: string[] | undefined = [];
    let length = 0;
    for await (const piece of readText(this.#input, readBytes(this.#input, FILE_LIMIT))) {
      length += piece.length;
      waiting?.push(piece);
      if (length <= WHOLE_LENGTH) continue;
      for (const next of waiting ?? [piece]) splitter.write(next);
      waiting = undefined;
      if (splitter.outline.length + splitter.part.length > LONGEST_TEXT) throw this.#tooLarge();
    }
    const text = waiting?.join("") ?? this.#textSoFar();
    if (text.trim() === "") throw invalid(`${nameOf(this.#input)} is empty.`);
    if (!fitsInMemory(text)) throw this.#tooLarge();
    const value = this.#parse(text);
    if (this.#arrays.length === 0) return { lazyArrays: [], with: () => value };
    this.#weight = weigh(text);
    return { lazyArrays: this.#arrays, with: placeholdersIn(value) };
  }

  /** The open array, with one item in the place of those that are cut off. */
  #openArray(): string {
    return (this.#splitter.isCut ? "[0," : "") + this.#splitter.part;
  }

  #textSoFar(): string {
    return this.#splitter.outline + this.#openArray();
  }

  #takePart(isLast: boolean): string {
    const { outline, part, isCut } = this.#splitter;
    const end = isLast ? "" : ",0]";
    const text = this.#openArray() + end;
    if (!fitsInMemory(text)) throw this.#tooLarge();
    const items = (parsed: unknown) => (parsed as unknown[]).slice(isCut ? 1 : 0, isLast ? undefined : -1);
    let length: number;
    try {
      length = items(parseJson(text, this.#input)).length;
    } catch {
      // The first error may lie before the array.
      const whole = outline + text;
      if (fitsInMemory(whole)) this.#parse(whole);
      throw this.#tooLarge();
    }
    this.#parts.push({ length, read: this.#readerOf(this.#spool.add(text), items) });
    this.#cuts.push({ at: outline.length, lines: countLines(part) });
    if (!isLast) return "";
    this.#arrays.push(lazyArray(this.#parts));
    this.#parts = [];
    return JSON.stringify([ARRAY_MARK, this.#arrays.length - 1]);
  }

  #readerOf(stored: () => Buffer, items: (parsed: unknown) => unknown[]): Part["read"] {
    return (toKeep) => {
      const text = stored().toString();
      if (toKeep) this.#weight += weigh(text);
      if (toKeep && this.#weight > MEMORY_BUDGET) {
        const advice = "Have a mapping's `records` return the list as it is, and its `record` leave records out";
        throw tooLarge(`${nameOf(this.#input)} has a list that is needed whole, and`, advice);
      }
      return items(parseJson(text, this.#input));
    };
  }

  #parse(text: string): unknown {
    try {
      return parseJson(text, this.#input);
    } catch (error) {
      throw this.#notJson(text, error);
    }
  }

  #notJson(text: string, error: unknown) {
    const position = positionOf(error, text, this.#input);
    const line = position === undefined ? "" : `, line ${this.#lineAt(text, position)}`;
    const advice = /after JSON/.test(messageOf(error)) ? " If it has one record a line, add --format jsonl." : "";
    return invalid(`${nameOf(this.#input)}${line}: is not valid JSON (${causeOf(error)}).${advice}`);
  }

  #lineAt(text: string, position: number): number {
    const before = this.#cuts.filter(({ at }) => at < position);
    return before.reduce((line, { lines }) => line + lines, 1 + countLines(text.slice(0, position)));
  }

  #tooLarge() {
    const { outline } = this.#splitter;
    const start = this.#textSoFar().slice(0, SEARCHED_LENGTH);
    try {
      parseJson(start, this.#input);
    } catch (error) {
      const isCutShort =
        /end of JSON/.test(messageOf(error)) || (positionOf(error, start, this.#input) ?? 0) >= start.length;
      if (!isCutShort) return this.#notJson(start, error);
    }
    const what =
      this.#splitter.part.length > outline.length ? "has an item of a list that" : "has text outside lists that";
    return tooLarge(`${nameOf(this.#input)} ${what}`, "Save its records as one list or as JSON Lines");
  }
}

export const readJsonFile = (input: Input, spool: Spool) => new JsonFileReader(input, spool).read();

export async function readJson(input: Input, spool = new Spool()): Promise<unknown> {
  const file = await readJsonFile(input, spool);
  return file.with(file.lazyArrays);
}
