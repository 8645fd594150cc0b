import { invalid } from "../errors.ts";
import type { JsonObject } from "../records/document.ts";
import { type RecordFilter, readWhere, tidyFilter } from "../records/filter.ts";
import { type Instant, parseInstant } from "../records/time.ts";

export const EXPORT_FORMATS = ["csv", "xlsx"] as const;
const DELIMITERS = [",", ";"] as const;
export type Delimiter = (typeof DELIMITERS)[number];

/** What to export: the present records, or those `at` an instant, the difference `from` one, or the versions of one. */
export interface ExportSelection {
  subject: string;
  filter?: RecordFilter;
  q?: string;
  at?: Instant;
  from?: Instant;
  to?: Instant;
  /** The filter of `tables`. */
  where?: JsonObject;
  /** The id of a row, whose `relation` leads to the rows that are wanted. */
  relatedTo?: string;
  relation?: string;
  versionsOf?: string;
}

export interface ExportRequest extends ExportSelection {
  format: (typeof EXPORT_FORMATS)[number];
  delimiter?: Delimiter;
}

/** The command's options and the URL's parameters, but for those of the filter. */
export const EXPORT_OPTIONS = [
  "subject",
  "format",
  "delimiter",
  "q",
  "at",
  "from",
  "to",
  "where",
  "relatedTo",
  "relation",
  "versionsOf",
] as const;
export type ExportOptions = Partial<Record<(typeof EXPORT_OPTIONS)[number], string>>;

function oneOf<Value extends string>(name: string, text: string, values: readonly Value[]): Value {
  if (values.includes(text as Value)) return text as Value;
  const choices = values.map((value) => JSON.stringify(value)).join(" or ");
  throw invalid(`${name} must be ${choices}; got ${JSON.stringify(text.slice(0, 60))}.`);
}

export function readExportRequest(options: ExportOptions, filter: RecordFilter): ExportRequest {
  const { subject = "subsidy", q, relatedTo, relation, versionsOf } = options;
  const where = options.where === undefined ? undefined : readWhere(options.where);
  const format = oneOf("format", options.format ?? "csv", EXPORT_FORMATS);
  const delimiter = options.delimiter === undefined ? undefined : oneOf("delimiter", options.delimiter, DELIMITERS);
  const [at, from, to] = (["at", "from", "to"] as const).map((name) => {
    const text = options[name];
    return text === undefined ? undefined : parseInstant(text, name);
  });
  if (delimiter && format !== "csv") throw invalid("A delimiter applies to CSV only. Leave it out.");
  if (to && !from) throw invalid("A difference needs from as well as to. For the catalogue at one instant, use at.");
  if (at && from) throw invalid("Give at for the catalogue at an instant, or from and to for a difference, not both.");
  if (q?.trim() && (at || from)) throw invalid("Words can be searched in the present records only. Use a filter.");
  if ((relatedTo === undefined) !== (relation === undefined)) throw invalid("Give relatedTo and relation together.");
  const selectsRows = !!where || relatedTo !== undefined;
  if (selectsRows && from) throw invalid("A difference is of a whole table. Leave out where and relatedTo.");
  if (versionsOf !== undefined && (selectsRows || q?.trim() || at || from || Object.keys(tidyFilter(filter)).length)) {
    throw invalid("versionsOf gives all of a record's versions. Leave out filters, words and instants.");
  }
  return { subject, filter, q, at, from, to, where, relatedTo, relation, versionsOf, format, delimiter };
}

/** The response's header for the number of rows, as counted before the first was sent. */
export const ROWS_HEADER = "tidemark-rows";
