import { invalid, messageOf } from "../errors.ts";
import type { Cell } from "../ingest/files/cell.ts";
import type { ColumnOptions } from "../ingest/files/column-options.ts";
import { type Conventions, checkSpelling, quoted } from "../ingest/files/conventions.ts";
import { joinedDate } from "../ingest/files/field-readers.ts";
import { FILE_FORMATS, formatOf, isFileFormat } from "../ingest/files/format.ts";
import { columnList } from "../ingest/files/header.ts";
import type { Input } from "../ingest/files/input.ts";
import { findRecords, type JsonRecord, numbered, readJsonLines } from "../ingest/files/json.ts";
import { readJson } from "../ingest/files/json-file.ts";
import { pathsIn, valueAtPath } from "../ingest/files/json-path.ts";
import { ColumnError } from "../ingest/files/row.ts";
import { openTable, type TableOptions } from "../ingest/files/table.ts";
import type { OnOtherKind } from "../ingest/files/translation.ts";
import { escapeCsvText } from "../records/csv-text.ts";
import { isJsonObject } from "../records/document.ts";
import { type ColumnReader, ColumnReaders } from "./columns.ts";
import type { Target } from "./target.ts";
import { readValue, type Value } from "./values.ts";

/** A file's path, or the records themselves. */
export type Source = string | Iterable<object> | AsyncIterable<object>;

export interface SourceOptions extends Conventions, ColumnOptions {
  /** By default the file's extension says. */
  format?: string;
  encoding?: string;
  delimiter?: string;
  sheet?: string;
  /** The path of the list of records in a JSON file. */
  records?: string;
  /** Fields of the source to leave out. */
  ignoreColumns?: string[];
  onOtherKind?: OnOtherKind;
}

/** Values by the position of their column in the target. One that the source does not give is undefined. */
export interface SourceRow {
  place: string;
  values: (Value | undefined)[];
  /** By position too, the cells of the key that had spaces around them, as they were written. */
  padded?: string[];
}

const BATCH_SIZE = 2_000;

function at<Result>(place: string, field: string | undefined, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (error instanceof ColumnError) throw error;
    const message = messageOf(error);
    throw invalid(`${place}: ${!field || message.startsWith(`${field}: `) ? "" : `${field}: `}${message}`);
  }
}

const nameOf = (fields: string[]) => (fields.length === 1 ? (fields[0] as string) : fields.join(" + "));

/** Undefined if the record has none of the fields. */
function valueIn<Given>(fields: string[], valueAt: (field: string) => Given): Given | string | undefined {
  if (fields.length === 1) return valueAt(fields[0] as string);
  const parts = fields.map((field) => valueAt(field));
  return parts.every((part) => part === undefined) ? undefined : joinedDate(parts);
}

/** Without the tab by which an export keeps Excel from converting a text in CSV. */
function asWritten(cell: Cell, format: TableOptions["format"]): string {
  const text = String(cell);
  return format !== "xlsx" && text[0] === "\t" && escapeCsvText(text.slice(1)) === text ? text.slice(1) : text;
}

async function* fromTable(
  input: Input,
  format: TableOptions["format"],
  readers: ColumnReaders,
  options: SourceOptions,
) {
  const isPicking = readers.picked.length > 0;
  const table = await openTable(input, { ...options, format, keyColumns: readers.keys, isPicking });
  const byName = (field: string) => {
    const reader = at(table.name, undefined, () => readers.named(field));
    return reader ? [{ ...reader, fields: [field] }] : [];
  };
  const used = isPicking ? readers.picked : table.columns.flatMap(byName);
  for (const field of used.flatMap(({ fields }) => fields)) table.positionOf(field, isPicking);
  const textKeys = used.filter(({ column, isKey }) => isKey && column.textType);
  for await (const batch of table.rows) {
    yield batch.map(({ row, place, problem }): SourceRow => {
      if (problem) throw invalid(`${place}: ${problem}`);
      const values: SourceRow["values"] = [];
      const cellAt = (field: string) => row.cell(field);
      for (const { fields, position, read } of used) {
        values[position] = at(place, nameOf(fields), () => read(valueIn(fields, cellAt)));
      }
      let padded: SourceRow["padded"];
      for (const { fields, position } of textKeys) {
        const written = asWritten(cellAt(fields[0] as string), format);
        if (written === values[position] || written.trim() !== values[position]) continue;
        padded ??= [];
        padded[position] = written;
      }
      return { place, values: readers.withConstants(values), padded };
    });
  }
}

async function* fromRecords(batches: AsyncIterable<JsonRecord[]> | Iterable<JsonRecord[]>, readers: ColumnReaders) {
  const { picked } = readers;
  const unseen = new Set(picked.flatMap(({ fields }) => fields));
  let first: unknown;
  for await (const batch of batches) {
    yield batch.map(({ value: record, place, problem }): SourceRow => {
      if (problem || !isJsonObject(record)) throw invalid(`${place}: ${problem ?? "is not an object"}`);
      first ??= record;
      const values: SourceRow["values"] = [];
      function take(field: string, given: unknown, reader: ColumnReader | undefined) {
        if (!reader || given === undefined) return;
        if (values[reader.position] !== undefined) throw invalid(`${place}: gives ${reader.column.name} twice`);
        values[reader.position] = at(place, field, () => {
          const value = readValue(given, reader.column);
          return typeof value === "string" && reader.takesAsCell(value) ? reader.read(value) : value;
        });
      }
      const valueAt = (path: string) => valueAtPath(record, path);
      for (const path of unseen) if (valueAt(path) !== undefined) unseen.delete(path);
      for (const reader of picked) {
        const name = nameOf(reader.fields);
        take(
          name,
          at(place, name, () => valueIn(reader.fields, valueAt)),
          reader,
        );
      }
      for (const [field, given] of picked.length ? [] : Object.entries(record)) {
        take(
          field,
          given,
          at(place, undefined, () => readers.named(field)),
        );
      }
      return { place, values: readers.withConstants(values) };
    });
  }
  if (first && unseen.size) {
    throw invalid(
      `The source has no record with ${[...unseen].map(quoted).join(" or ")}. ${columnList(pathsIn(first))}`,
    );
  }
}

async function* inBatches(records: Exclude<Source, string>) {
  let batch: JsonRecord[] = [];
  let count = 0;
  for await (const value of records) {
    if (batch.push({ value, place: `record ${++count}` }) < BATCH_SIZE) continue;
    yield batch;
    batch = [];
  }
  yield batch;
}

/** Whether its values are a spreadsheet's cells, which are trimmed. */
export const hasCells = (source: Source, { format }: SourceOptions) =>
  typeof source === "string" && !/^jsonl?$/.test(format ?? formatOf({ path: source }));

export async function* readSource(source: Source, target: Target, options: SourceOptions): AsyncGenerator<SourceRow[]> {
  checkSpelling(options);
  const readers = new ColumnReaders(target, options);
  if (typeof source !== "string") return yield* fromRecords(inBatches(source), readers);
  const input = { path: source, encoding: options.encoding, keepDigits: true };
  const format = options.format ?? formatOf(input);
  if (!isFileFormat(format))
    throw invalid(`The format must be one of ${FILE_FORMATS.join(", ")}; got ${quoted(format)}.`);
  if (format === "jsonl") return yield* fromRecords(readJsonLines(input), readers);
  if (format !== "json") return yield* fromTable(input, format, readers, options);
  const records = findRecords(input, await readJson(input), options.records, readers.keys[0] ?? "");
  yield* fromRecords(numbered(input, records), readers);
}
