import { invalid } from "../../errors.ts";
import { type Instant, readInstant } from "../../records/time.ts";
import { type Conventions, quoted } from "./conventions.ts";
import { readDate } from "./dates.ts";
import { fitsInMemory, TOO_LARGE } from "./memory.ts";
import { readDecimal } from "./numbers.ts";
import { instantOf } from "./zones.ts";

/** A workbook stores numbers and booleans as such, and an `Error` stands for a cell with no usable value. */
export type Cell = string | number | boolean | Error | null | undefined;

/** Reads a value as people write it. Blank gives `undefined`; what is ambiguous or unreadable throws. */
export interface Readers<From> {
  /** Trimmed. */
  text(from: From): string | undefined;
  /** Text that names a record, refused where a spreadsheet has rounded it. */
  key(from: From): string | undefined;
  number(from: From): number | undefined;
  /** A number as text, with every digit. */
  decimal(from: From): string | undefined;
  boolean(from: From): boolean | undefined;
  /** A bare date is the start of that day. */
  instant(from: From): Instant | undefined;
  /** A bare date is the end of that day. */
  deadline(from: From): Instant | undefined;
  list(from: From): string[] | undefined;
  json(from: From): unknown;
}

const SPREADSHEET_ERROR = /^#(?:N\/A|(?:DIV\/0|NULL|NUM|REF|VALUE|SPILL|CALC)!|NAME\?|#{4,})$/;
const ROUNDED = /^\d[.,]\d+E\+\d\d$/i;
const TRUE = /^(true|t|yes|y|1|ja|oui|waar|vrai|wahr)$/i;
const FALSE = /^(false|f|no|n|0|nee|nein|non|onwaar|faux|falsch)$/i;
const CODE = /^(?:[a-z\d_:+-]+|[A-Z\d_:+-]+)$/;

function textOf(cell: Cell): string | undefined {
  if (cell instanceof Error) throw invalid(cell.message);
  // A spreadsheet shows 15 digits; the rest is the noise of binary arithmetic.
  const shown = typeof cell === "number" && !Number.isInteger(cell) ? Number(cell.toPrecision(15)) : cell;
  const text = String(shown ?? "").trim();
  if (SPREADSHEET_ERROR.test(text)) throw invalid(`holds the spreadsheet error ${text}`);
  return text || undefined;
}

const ifFilled =
  <Value>(read: (text: string, cell: Cell) => Value) =>
  (cell: Cell) => {
    const text = textOf(cell);
    return text === undefined ? undefined : read(text, cell);
  };

function readKey(text: string, cell: Cell) {
  if (typeof cell === "number" ? Math.abs(cell) < 1e15 : !ROUNDED.test(text)) return text;
  throw invalid(`${quoted(text)} is a long number that a spreadsheet has rounded: store the column as text`);
}

function readBoolean(text: string) {
  if (TRUE.test(text) || FALSE.test(text)) return TRUE.test(text);
  throw invalid(`${quoted(text)} is neither true nor false`);
}

function readJson(text: string): unknown {
  if (!fitsInMemory(text)) throw invalid(TOO_LARGE);
  try {
    return JSON.parse(text);
  } catch {
    throw invalid(`${quoted(text)} is not valid JSON`);
  }
}

const split = (text: string, separator: string | RegExp) =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);

function readList(text: string, { listSeparator }: Conventions): string[] {
  if (text.startsWith("[") && text.endsWith("]")) {
    const items = readJson(text) as unknown[];
    if (items.every((item) => typeof item !== "object")) return items.map(String);
    throw invalid(`${quoted(text)} is not a list of texts`);
  }
  if (!fitsInMemory(text)) throw invalid(TOO_LARGE);
  if (listSeparator || /[;|\n]/.test(text)) return split(text, listSeparator ?? /[;|\n]/);
  const items = split(text, ",");
  if (items.length === 1 || items.every((item) => CODE.test(item))) return items;
  throw invalid(`${quoted(text)} is ambiguous: add --list-separator , if commas divide items, or --list-separator ';'`);
}

export function valueReaders(conventions: Conventions): Readers<Cell> {
  const decimal = (text: string, cell: Cell) => (typeof cell === "number" ? text : readDecimal(text, conventions));
  const instant = (edge: "start" | "end") => (text: string) =>
    // Most exports write ISO 8601 with a zone, which is far quicker to read.
    (text.length > "2026-03-04".length && readInstant(text)) ||
    instantOf(readDate(text, conventions), conventions.timezone, edge);
  return {
    text: textOf,
    key: ifFilled(readKey),
    number: ifFilled((text, cell) => Number(decimal(text, cell))),
    decimal: ifFilled(decimal),
    boolean: ifFilled(readBoolean),
    instant: ifFilled(instant("start")),
    deadline: ifFilled(instant("end")),
    list: ifFilled((text) => readList(text, conventions)),
    json: ifFilled(readJson),
  };
}
