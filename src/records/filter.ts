import { invalid } from "../errors.ts";
import { isJsonObject, type JsonObject, type Status } from "./document.ts";
import type { Instant } from "./time.ts";

/** Values within a list are alternatives; all given fields must hold. */
export interface RecordFilter {
  ids?: string[] | null;
  sources?: string[] | null;
  statuses?: Status[] | null;
  regions?: string[] | null;
  topics?: string[] | null;
  instrumentTypes?: string[] | null;
  issuers?: string[] | null;
  contractNatures?: string[] | null;
  noticeTypes?: string[] | null;
  closesAfter?: Instant | null;
  closesBefore?: Instant | null;
  /** A duration, such as `30d`. */
  closesWithin?: string | null;
  amountAtLeast?: number | null;
  amountAtMost?: number | null;
  currency?: string | null;
  /** Keeps the records that name no region, amount or currency. */
  includeUnspecified?: boolean | null;
}

/** A filter without its absent fields and empty lists, in one spelling whatever order it was given in. */
export function tidyFilter<Filter extends object>(filter: Filter | null | undefined): Filter {
  const given = Object.entries(filter ?? {})
    .filter(([, value]) => (Array.isArray(value) ? value.length : value !== null && value !== undefined))
    .map(([name, value]) => [name, Array.isArray(value) ? [...new Set(value)].sort() : value] as const);
  return Object.fromEntries(given.sort(([a], [b]) => (a < b ? -1 : 1))) as Filter;
}

/** A filter on a tracked table's rows, as an option or a parameter spells it. */
export function readWhere(text: string): JsonObject {
  try {
    const where = JSON.parse(text);
    if (isJsonObject(where)) return where;
  } catch {}
  throw invalid('where must be a JSON object, such as {"position": {"eq": "for"}}.');
}
