import { invalid, messageOf } from "../../errors.ts";
import { isJsonObject } from "../../records/document.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { parseInstant } from "../../records/time.ts";
import type { Listing } from "../listing.ts";
import { type Conventions, checkSpelling } from "./conventions.ts";
import { dottedColumns } from "./dotted-columns.ts";
import { inEntries, toEntries } from "./entries.ts";
import { type FileFormat, formatOf } from "./format.ts";
import { type Input, nameOf } from "./input.ts";
import { type JsonRecord, numbered, readJson, readJsonLines, recordsIn } from "./json.ts";
import type { Mapping } from "./mapping.ts";
import type { SheetRow } from "./row.ts";
import type { Spool } from "./spool.ts";
import { openTable, type TableOptions } from "./table.ts";
import { valueReaders } from "./values.ts";

export interface FileOptions extends Conventions, Omit<Input, "path"> {
  subject: CatalogueSubject;
  /** By default the file's extension says. */
  format?: FileFormat;
  /** Holds the long arrays of a JSON file until the entries have been taken. */
  spool?: Spool;
  mapping?: Mapping;
  delimiter?: string;
  sheet?: string;
  ignoreColumns?: string[];
}

/** `size` is about how many entries it has, where that is known beforehand. */
export type FileListing = Listing & { size?: number };

const keysOf = (mapping: Mapping | undefined) => [mapping?.key ?? []].flat();

function fieldAsKey(record: unknown, key: string) {
  const value = isJsonObject(record) ? record[key] : undefined;
  if (value === null || value === undefined) return undefined;
  if (typeof value === "string" || Number.isSafeInteger(value)) return String(value).trim() || undefined;
  throw invalid(`${key}: must be text or a whole number`);
}

function jsonEntries(records: AsyncIterable<JsonRecord[]> | Iterable<JsonRecord[]>, options: FileOptions) {
  const { mapping } = options;
  if (mapping?.row && !mapping.record) throw invalid("The mapping needs a `record` function to read JSON.");
  if (options.timezone && !mapping) {
    throw invalid("--timezone applies to spreadsheets and mappings. In a JSON document, each time carries its zone.");
  }
  const values = valueReaders(options);
  const toDocument = (value: unknown) => (mapping?.record ? mapping.record(value, values) : value);
  const conversion = { keys: keysOf(mapping), readKey: fieldAsKey, toDocument };
  return inEntries(records, ({ value, place, problem }) =>
    mapping && !problem ? toEntries(value, place, conversion) : [{ document: value, place, problem }],
  );
}

async function openJson(input: Input, options: FileOptions): Promise<FileListing> {
  const { mapping } = options;
  const json = await readJson(input, options.spool);
  const ask = (question: "records" | "observedAt") => {
    try {
      return mapping?.[question]?.(json);
    } catch (error) {
      throw invalid(`${nameOf(input)}: the mapping's \`${question}\` failed: ${messageOf(error)}`);
    }
  };
  const records = mapping?.records ? ask("records") : recordsIn(input, json, keysOf(mapping)[0] ?? "id");
  if (!Array.isArray(records)) throw invalid(`${nameOf(input)}: the mapping's \`records\` did not find an array.`);
  const listing = { entries: jsonEntries(numbered(input, records), options), size: records.length };
  if (!mapping?.observedAt) return listing;
  const time = ask("observedAt");
  const written = String(time instanceof Date ? time.toJSON() : time);
  return { ...listing, observedAt: parseInstant(written, `${nameOf(input)}: the mapping's \`observedAt\``) };
}

async function openSpreadsheet(
  input: Input,
  format: TableOptions["format"],
  options: FileOptions,
): Promise<FileListing> {
  const { mapping, subject, ignoreColumns = [] } = options;
  if (mapping && !(mapping.row && mapping.key)) {
    throw invalid("The mapping needs a `key` column and a `row` function to read a spreadsheet.");
  }
  const keys = mapping ? keysOf(mapping) : ["id"];
  const table = await openTable(input, { ...options, format, keyColumns: keys });
  const values = valueReaders(options);
  const toDocument = mapping
    ? (row: SheetRow) => mapping.row?.(row, values)
    : dottedColumns(table, subject, values, ignoreColumns);
  const conversion = { keys, readKey: (row: SheetRow, key: string) => row.key(key), toDocument };
  return {
    size: table.size,
    entries: inEntries(table.rows, ({ row, place, problem }) =>
      problem ? [{ document: undefined, place, problem }] : toEntries(row, place, conversion),
    ),
  };
}

/** The options, with the mapping's conventions where they give none. */
export function settled(given: FileOptions): FileOptions {
  const { mapping } = given;
  const options = {
    ...given,
    timezone: given.timezone ?? mapping?.timezone,
    dateOrder: given.dateOrder ?? mapping?.dateOrder,
    decimalMark: given.decimalMark ?? mapping?.decimalMark,
    listSeparator: given.listSeparator ?? mapping?.listSeparator,
  };
  checkSpelling(options);
  return options;
}

/** A file as a listing. Its records are parsed as the entries are taken. */
export async function openListing(path: string, given: FileOptions): Promise<FileListing> {
  const options = settled(given);
  const input = { path, encoding: options.encoding, onRead: options.onRead };
  const format = options.format ?? formatOf(input);
  if (format === "json") return openJson(input, options);
  if (format === "jsonl") return { entries: jsonEntries(readJsonLines(input), options) };
  return openSpreadsheet(input, format, options);
}
