import { invalid, messageOf } from "../errors.ts";
import { type Conventions, checkSpelling, quoted } from "../ingest/files/conventions.ts";
import { FILE_FORMATS, formatOf, isFileFormat } from "../ingest/files/format.ts";
import { columnKey } from "../ingest/files/header.ts";
import type { Input } from "../ingest/files/input.ts";
import { type JsonRecord, numbered, readJson, readJsonLines, recordsIn } from "../ingest/files/json.ts";
import { ColumnError } from "../ingest/files/row.ts";
import { openTable, type TableOptions } from "../ingest/files/table.ts";
import { valueReaders } from "../ingest/files/values.ts";
import { isJsonObject } from "../records/document.ts";
import type { Target } from "./target.ts";
import { isTimeKind, readCell, readValue, type Value } from "./values.ts";

/** A file's path, or the records themselves. */
export type Source = string | Iterable<object> | AsyncIterable<object>;

export interface SourceOptions extends Conventions {
  /** By default the file's extension says. */
  format?: string;
  encoding?: string;
  delimiter?: string;
  sheet?: string;
  /** Fields of the source to leave out. */
  ignoreColumns?: string[];
}

/** Values by the position of their column in the target. One that the source does not give is undefined. */
export interface SourceRow {
  place: string;
  values: (Value | undefined)[];
}

const BATCH_SIZE = 2_000;

/** Finds a field's column by any spelling of its name. -1 for a field to leave out. */
function positionFinder({ table, columns, unwritable }: Target, { ignoreColumns = [] }: SourceOptions) {
  const positions = new Map(columns.map(({ name }, position) => [name, position]));
  for (const name of ignoreColumns) positions.set(name, -1);
  return (field: string): number => {
    const known = positions.get(field);
    if (known !== undefined) return known;
    const isSame = (name: string) => columnKey(name) === columnKey(field);
    const [match, other] = columns.filter(({ name }) => isSame(name));
    const isLeftOut = ignoreColumns.some(isSame);
    if (!isLeftOut && (!match || other)) {
      const cause = unwritable.some(isSame)
        ? "is set by the database"
        : `is not a column of ${table.sql}, which has ${columns.map(({ name }) => name).join(", ")}`;
      throw invalid(`${quoted(field)} ${cause}. Leave it out with --ignore-columns.`);
    }
    positions.set(field, match && !isLeftOut ? columns.indexOf(match) : -1);
    return positions.get(field) as number;
  };
}

function at<Result>(place: string, field: string | undefined, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (error instanceof ColumnError) throw error;
    const message = messageOf(error);
    throw invalid(`${place}: ${!field || message.startsWith(`${field}: `) ? "" : `${field}: `}${message}`);
  }
}

async function* fromTable(input: Input, format: TableOptions["format"], target: Target, options: SourceOptions) {
  const { name, columns, rows } = await openTable(input, {
    ...options,
    format,
    keyColumns: target.key.map((c) => c.name),
  });
  const positionOf = positionFinder(target, options);
  const fields = columns.map((field) => ({ field, position: at(name, undefined, () => positionOf(field)) }));
  for await (const batch of rows) {
    yield batch.map(({ row, place, problem }): SourceRow => {
      if (problem) throw invalid(`${place}: ${problem}`);
      const values: SourceRow["values"] = [];
      for (const { field, position } of fields) {
        const column = target.columns[position];
        if (!column) continue;
        values[position] = at(place, field, () => readCell(row, field, column, target.key.includes(column), options));
      }
      return { place, values };
    });
  }
}

async function* fromRecords(
  batches: AsyncIterable<JsonRecord[]> | Iterable<JsonRecord[]>,
  target: Target,
  options: SourceOptions,
) {
  const positionOf = positionFinder(target, options);
  const readers = valueReaders(options);
  for await (const batch of batches) {
    yield batch.map(({ value: record, place, problem }): SourceRow => {
      if (problem || !isJsonObject(record)) throw invalid(`${place}: ${problem ?? "is not an object"}`);
      const values: SourceRow["values"] = [];
      for (const [field, given] of Object.entries(record)) {
        const position = at(place, undefined, () => positionOf(field));
        const column = target.columns[position];
        if (!column || given === undefined) continue;
        if (values[position] !== undefined) throw invalid(`${place}: gives ${column.name} twice`);
        values[position] = at(place, field, () => {
          const value = readValue(given, column);
          const isTime = isTimeKind(column.kind) && typeof value === "string";
          return isTime ? readCell(readers, value, column, false, options) : value;
        });
      }
      return { place, values };
    });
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

export async function* readSource(source: Source, target: Target, options: SourceOptions): AsyncGenerator<SourceRow[]> {
  checkSpelling(options);
  if (typeof source !== "string") return yield* fromRecords(inBatches(source), target, options);
  const input = { path: source, encoding: options.encoding, keepDigits: true };
  const format = options.format ?? formatOf(input);
  if (!isFileFormat(format))
    throw invalid(`The format must be one of ${FILE_FORMATS.join(", ")}; got ${quoted(format)}.`);
  if (format === "jsonl") return yield* fromRecords(readJsonLines(input), target, options);
  if (format !== "json") return yield* fromTable(input, format, target, options);
  const records = recordsIn(input, await readJson(input), target.key[0]?.name ?? "");
  yield* fromRecords(numbered(input, records), target, options);
}
