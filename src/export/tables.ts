// The columns and rows that records, differences and versions make.
import type { ReadState, Visibility } from "../feed/state/read-state.ts";
import { authorshipLoader } from "../history/authorship.ts";
import { changesBetween } from "../history/derived.ts";
import { type SizedVersionKey, storedKeyOf, type Version } from "../history/version.ts";
import {
  EXPORTED_UP_TO,
  EXPORTED_VERSION,
  markedIfRefused,
  STATUS_BY_DATES,
  statusByDates,
  upToCell,
} from "../ingest/files/exported.ts";
import { type Field, fieldsOf } from "../ingest/files/fields.ts";
import type { FieldChange } from "../records/diff.ts";
import {
  type CatalogueDocument,
  isCatalogueSubject,
  type Json,
  type JsonObject,
  type Texts,
} from "../records/document.ts";
import { tidyFilter } from "../records/filter.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { textIn } from "../records/texts.ts";
import { type Instant, instantAt, later } from "../records/time.ts";
import type { DiffKey } from "../sync/catalogue-diff.ts";
import type { EarlierNames } from "../tables/model.ts";
import { nameIn, type StoredRow } from "../tables/values.ts";
import { readTrackings } from "../tracking/tracking.ts";
import { loadServed, UNCACHED, wholeDocument } from "./documents.ts";
import type { ExportSelection } from "./request.ts";
import { type Cell, cellOf, type ExportRow, rowOf } from "./row.ts";

export interface Table {
  /** Every column in order, given those that the rows have. Called once, between the two readings. */
  columnsOf(found: string[]): string[];
  rowsOf(readState: ReadState, keys: SizedVersionKey[]): Promise<ExportRow[]>;
}

const TEXT_GROUPS = ["titles", "descriptions"];

/** Items between semicolons, unless an import could read that as other items. */
function listCell(items: string[]): string {
  const text = items.join("; ");
  return text.startsWith("[") || items.some((item) => /[;|,\n]/.test(item)) ? JSON.stringify(items) : text;
}

function fieldCell(kind: Field["kind"], value: Json): Cell | undefined {
  if (kind === "json" && value !== null) return JSON.stringify(value);
  return Array.isArray(value) ? listCell(value as string[]) : cellOf(value);
}

const hasWholeSources = ({ filter, q, at }: ExportSelection) =>
  !at && !q?.trim() && Object.keys(tidyFilter(filter)).every((name) => name === "sources");

/** In the columns that an import reads. */
function catalogueTable(subject: CatalogueSubject, isWhole: boolean): Table {
  const fields = [...fieldsOf(subject)];
  const now = instantAt(Date.now());
  // From the first reading alone: the second can meet a newer version after it has passed the id of a new record.
  let upTo: Instant | undefined;
  let isFirstReading = true;
  function rowFor({ document, version, recordedAt }: Version): ExportRow {
    const row: ExportRow = new Map([[EXPORTED_VERSION, version]]);
    if (isWhole && isFirstReading) upTo = later(recordedAt, upTo);
    if (upTo) row.set(EXPORTED_UP_TO, upToCell(upTo));
    for (const group of TEXT_GROUPS) {
      for (const [language, text] of Object.entries((document[group] ?? {}) as Texts)) {
        row.set(`${group}.${language}`, text);
      }
    }
    for (const [column, { group, name, kind }] of fields) {
      const value = (group ? (document[group] as JsonObject | undefined) : document)?.[name] ?? null;
      const cell = fieldCell(kind, markedIfRefused(column, value));
      if (cell !== undefined) row.set(column, cell);
    }
    const byDates = statusByDates(document as CatalogueDocument, now);
    return byDates ? row.set(STATUS_BY_DATES, byDates) : row;
  }
  return {
    columnsOf(found) {
      isFirstReading = false;
      const [titles = [], descriptions = []] = TEXT_GROUPS.map((group) =>
        found.filter((column) => column.startsWith(`${group}.`)).sort(),
      );
      const byDates = found.filter((column) => column === STATUS_BY_DATES);
      return [
        ...new Set([
          "id",
          ...titles,
          ...fields.map(([column]) => column),
          ...byDates,
          EXPORTED_VERSION,
          EXPORTED_UP_TO,
          ...descriptions,
        ]),
      ];
    },
    rowsOf: async (readState, keys) => (await loadServed(readState, keys)).map(rowFor),
  };
}

const COLUMN_KINDS = `SELECT attnum AS number, kind FROM pg_attribute, tidemark.base_type(atttypid)
  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped`;

const EARLIER_NAMES = "SELECT earlier_names AS names FROM tidemark.naming WHERE subject = $1";

/** A document spells `bigint` and `numeric` as text. They are numbers again where that loses no digit. */
const decimalCell = (value: Json | undefined) =>
  typeof value === "string" && /^-?\d[\d.]*$/.test(value) && value.replace(/\D/g, "").length <= 15
    ? Number(value)
    : cellOf(value);

/** A string keeps its quotes, or `"42"` would pass for a number. */
const jsonCell = (value: Json | undefined) => (value === null ? undefined : JSON.stringify(value));

const CELLS_BY_KIND: Record<string, typeof cellOf> = {
  int8: decimalCell,
  numeric: decimalCell,
  json: jsonCell,
  jsonb: jsonCell,
};

/** In the order of the table's columns, and then those that it no longer has. */
async function trackedTable({ db }: ReadState, subject: string): Promise<Table> {
  const tracking = (await readTrackings(db)).find((each) => each.subject === subject);
  const served = (tracking?.columns ?? []).filter(({ role }) => role === "served").sort((a, b) => a.number - b.number);
  const kinds = await db.query<{ number: number; kind: string }>(COLUMN_KINDS, [tracking?.tableOid]);
  const cellsByNumber = new Map(kinds.map(({ number, kind }) => [number, CELLS_BY_KIND[kind]]));
  const cells = new Map(served.map(({ field, number }) => [field, cellsByNumber.get(number)]));
  const [naming] = await db.query<{ names: Record<string, EarlierNames[]> }>(EARLIER_NAMES, [subject]);
  const earlier = new Map(Object.entries(naming?.names ?? {}));
  const fields = new Set(served.map(({ field }) => field));
  const columns = [...fields].map((field) => ({ field, earlierNames: earlier.get(field) ?? [] }));
  function rowFor(row: StoredRow): ExportRow {
    const owners = new Map(earlier.size ? columns.map((column) => [nameIn(row, column), column.field]) : []);
    return rowOf(
      Object.entries(row.document).map(([name, value]) => {
        const header = owners.get(name) ?? (earlier.has(name) && fields.has(name) ? `${name} (former)` : name);
        return [header, (cells.get(header) ?? cellOf)(value)];
      }),
    );
  }
  return {
    columnsOf: (found) => [...new Set([...fields, ...found.toSorted()])],
    async rowsOf(readState, keys) {
      const versions = await loadServed(readState, keys);
      return Promise.all(
        versions.map(async (version) => rowFor({ document: await wholeDocument(readState, version), version })),
      );
    },
  };
}

function sideCell(change: FieldChange, side: "before" | "after"): Cell | undefined {
  if (change.omitted?.includes(side)) return "(too large to show)";
  const value = change[side];
  const isList = Array.isArray(value) && value.length && value.every((item) => typeof item === "string");
  return isList ? listCell(value as string[]) : cellOf(value);
}

const changeCells = (change: FieldChange): [string, Cell | undefined][] => [
  ["field", change.field],
  ["before", sideCell(change, "before")],
  ["after", sideCell(change, "after")],
];

/** A row for each changed field, and one for each record that was added or removed. */
function differenceTable(subject: string): Table {
  const hasTitles = isCatalogueSubject(subject);
  async function rowsFor({ db }: ReadState, { recordId, kind }: DiffKey, later: Version, earlier?: Version) {
    const record: [string, Cell | undefined][] = [
      ["kind", kind],
      ["id", recordId],
      ["title", hasTitles ? textIn(later.document.titles as Texts, undefined) : undefined],
    ];
    if (!earlier) return [rowOf(record)];
    return (await changesBetween(db, earlier, later)).map((change) => rowOf([...record, ...changeCells(change)]));
  }
  return {
    columnsOf: () => ["kind", "id", ...(hasTitles ? ["title"] : []), "field", "before", "after"],
    async rowsOf(readState, given) {
      const keys = given as DiffKey[];
      const changed = keys.filter(({ kind }) => kind === "changed");
      const earlierKeys = changed.map(({ recordId, before }) => ({ recordId, version: before as number }));
      const versions = await readState.versions.getMany([...keys, ...earlierKeys], UNCACHED);
      const earlier = new Map(versions.slice(keys.length).map((version) => [version.recordId, version]));
      const rows = keys.map((key, index) =>
        rowsFor(readState, key, versions[index] as Version, earlier.get(key.recordId)),
      );
      return (await Promise.all(rows)).flat();
    },
  };
}

/** A row for each field that a version changed, or one for a version that changed none. An admin gets who made it. */
function versionTable(isAdmin: boolean): Table {
  const kindOf = ({ removal }: Version, earlier?: Version) =>
    removal ? "removed" : !earlier ? "added" : earlier.removal ? "restored" : "changed";
  return {
    columnsOf: () => [
      ...["version", "valid_from", "cause", "kind", "field", "before", "after"],
      ...(isAdmin ? ["actor", "reason"] : []),
    ],
    async rowsOf({ db, versions: store }, keys) {
      const first = keys[0] as SizedVersionKey;
      const before = first.version > 1 ? [{ ...first, version: first.version - 1 }] : [];
      const versions = await store.getMany([...before, ...keys], UNCACHED);
      const own = versions.slice(before.length);
      const authors = isAdmin ? await authorshipLoader(db)(own.map(storedKeyOf)) : [];
      const rows = own.map(async (version, index) => {
        const earlier = versions[index + before.length - 1];
        const facts: [string, Cell | undefined][] = [
          ["version", version.version],
          ["valid_from", version.validFrom],
          ["cause", version.cause],
          ["kind", kindOf(version, earlier)],
          ["actor", authors[index]?.actor ?? undefined],
          ["reason", authors[index]?.reason ?? undefined],
        ];
        const changes = earlier && !version.removal ? await changesBetween(db, earlier, version) : [];
        return changes.length ? changes.map((change) => rowOf([...facts, ...changeCells(change)])) : [rowOf(facts)];
      });
      return (await Promise.all(rows)).flat();
    },
  };
}

export async function tableOf({ readState, isAdmin }: Visibility, selection: ExportSelection): Promise<Table> {
  const { subject, from, versionsOf } = selection;
  if (versionsOf !== undefined) return versionTable(isAdmin);
  if (from) return differenceTable(subject);
  if (!isCatalogueSubject(subject)) return trackedTable(readState, subject);
  return catalogueTable(catalogueSubjects[subject], hasWholeSources(selection));
}
