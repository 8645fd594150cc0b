import type { Reader } from "../db/sql.ts";
import { invalid } from "../errors.ts";

export const DEFAULT_PAGE_SIZE = 100;
export const MAX_PAGE_SIZE = 1_000;
export const MAX_PAGE_BYTES = 16_000_000;

export function pageSize(size: number | null | undefined, name = "first"): number {
  if (size === null || size === undefined) return DEFAULT_PAGE_SIZE;
  if (size < 0 || size > MAX_PAGE_SIZE) throw invalid(`${name} must be from 0 to ${MAX_PAGE_SIZE}; got ${size}.`);
  return size;
}

/** The way to look up a number of items. Loads that are large enough to hold others up get a connection of their own. */
export const lookupFor =
  (db: Reader, items: number): Reader["lookup"] =>
  (text, values, limits) =>
    items <= 2 * DEFAULT_PAGE_SIZE ? db.shortLookup(text, values) : db.lookup(text, values, limits);

export interface PageArguments {
  first?: number | null;
  after?: string | null;
  last?: number | null;
  before?: string | null;
}

/** The size and direction of a Relay page. */
export function pageDirection({ first, after, last, before }: PageArguments): { size: number; backwards: boolean } {
  if (first != null && last != null) throw invalid("Give first or last, not both.");
  const backwards = last != null || (first == null && before != null && after == null);
  return { size: backwards ? pageSize(last, "last") : pageSize(first), backwards };
}

export interface Cut<Row> {
  rows: Row[];
  hasMore: boolean;
}

/** The rows of a page, from a query for one more. Very large rows end it early, but never before the first. */
export function cutPage<Row extends { size: number }>(rows: Row[], size: number): Cut<Row> {
  let bytes = 0;
  const end = rows.findIndex((row, index) => {
    bytes += row.size;
    return index === size || (index > 0 && bytes > MAX_PAGE_BYTES);
  });
  return end < 0 ? { rows, hasMore: false } : { rows: rows.slice(0, end), hasMore: true };
}
