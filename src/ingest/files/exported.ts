// A file that `tidemark export` wrote, and that someone may have edited since.

import { invalid } from "../../errors.ts";
import type { CatalogueDocument, Json, JsonObject, Status } from "../../records/document.ts";
import { type Instant, readInstant } from "../../records/time.ts";
import type { Entry } from "../listing.ts";
import { MarkedCell } from "./cell.ts";
import type { Placing } from "./columns.ts";
import { quoted } from "./conventions.ts";
import { problemOfValues } from "./document-values.ts";
import { ColumnError } from "./row.ts";

export const isExport = (columns: string[]) =>
  ["first_seen_at", "last_checked_at", "content_hash", "fields"].every((name) =>
    columns.includes(`provenance.${name}`),
  );

/** Files that were made by hand before there were exports can have the provenance columns, but none of these. */
const LATER_COLUMNS = ["references", "extra", "application_window.may_have_moved"];

export const hasExportedRows = (columns: string[]) =>
  isExport(columns) && LATER_COLUMNS.some((name) => columns.includes(name));

/** Repeats a status that dates can account for. The record may move on, so only the file can tell if that cell was edited. */
export const STATUS_BY_DATES = "status_by_dates";

/** Lets an import tell a cell that was edited from one that the record has left behind. */
export const EXPORTED_VERSION = "exported_version";

/** When the export's newest version was recorded. Blank unless it has all the present records of its sources. */
export const EXPORTED_UP_TO = "exported_up_to";

export const EXPORT_COLUMNS = [STATUS_BY_DATES, EXPORTED_VERSION, EXPORTED_UP_TO];

/** Without dashes and colons, or a spreadsheet would take it for a date and round it. */
export const upToCell = (at: Instant) => at.replace(/[-:]/g, "");

const readUpTo = (cell = "") =>
  readInstant(cell.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)/, "$1-$2-$3:$4:")) || undefined;

export function statusByDates(
  { status, application_window: window }: CatalogueDocument,
  now: Instant,
): Status | undefined {
  const date = status === "closed" ? window?.closes_at : status === "open" ? window?.opens_at : undefined;
  return date && date <= now ? status : undefined;
}

/** Marks a row as exported. One of another source refuses the whole file, as it would become a second record. */
export function exportedEntry(
  entry: Entry,
  source: string | undefined,
  cellOf: (column: string) => string | undefined,
): Entry {
  const { id: given, status } = entry.document as JsonObject;
  const id = String(given);
  const [, named] = /^([a-z0-9][a-z0-9_-]*):/.exec(id) ?? [];
  if (!source || !named || named === source) {
    // pandas writes 1.0 once a row without a version is added.
    const [, version] = /^(\d{1,9})(?:[.,]0+)?$/.exec(cellOf(EXPORTED_VERSION) ?? "") ?? [];
    return {
      ...entry,
      isExported: true,
      hasStatusByDates: !!status && status === cellOf(STATUS_BY_DATES),
      exportedVersion: version ? Number(version) : undefined,
      exportedUpTo: readUpTo(cellOf(EXPORTED_UP_TO)),
    };
  }
  throw new ColumnError(
    `${entry.place}: ${quoted(id)} is a record of the source ${named}, and importing it into ${source} would make a copy. ` +
      `Export and import one source at a time, each with its own --source. If you want a new record, start its id with "${source}:".`,
  );
}

const URL_COLUMN = "url";
const RATE_COLUMN = "funding.rate_max";
const isChecked = (column: string) => column === URL_COLUMN || column === RATE_COLUMN;

/** SQL can store an address or a rate that an import refuses. An apostrophe tells such a cell from an editor's slip. */
export function markedIfRefused(column: string, value: Json): Json {
  if (!isChecked(column)) return value;
  return problemOfValues(column === URL_COLUMN ? { url: value } : { funding: { rate_max: value } })
    ? `'${value}`
    : value;
}

/** Checks the address and the rate, unless the export marked them. */
export const exportedDocument =
  (toDocument: Placing["toDocument"]): Placing["toDocument"] =>
  (valueAt) => {
    const unchecked: Record<string, undefined> = {};
    const document = toDocument((column) => {
      const cell = valueAt(column);
      if (!isChecked(column) || !String(cell).startsWith("'")) return cell;
      const text = String(cell).slice(1);
      unchecked[column === URL_COLUMN ? "url" : "funding"] = undefined;
      // With an exponent, the point of 1.234 cannot be taken for a mark of thousands.
      return column === URL_COLUMN ? new MarkedCell(text, { isLiteral: true }) : Number(text).toExponential();
    });
    const problem = problemOfValues({ ...document, ...unchecked });
    if (problem) throw invalid(problem);
    return document;
  };
