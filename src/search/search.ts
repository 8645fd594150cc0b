import type { Cache } from "../cache/cache.ts";
import type { InvalidationLog } from "../cache/invalidation-log.ts";
import type { Parameters, Reader } from "../db/sql.ts";
import { filterSql, tableFacets } from "../history/filter-sql.ts";
import { type CatalogueSubjectName, STATUSES } from "../records/document.ts";
import type { RecordFilter } from "../records/filter.ts";
import { rangeSql, SORT_KEYS } from "./order.ts";
import type { Terms } from "./terms.ts";

/** Which records are wanted, and where to look. A subject's table holds only the records that are served. */
export interface Search {
  db: Reader;
  cache: Cache;
  invalidations: InvalidationLog;
  subject: CatalogueSubjectName;
  filter: RecordFilter;
  terms?: Terms;
}

export const TITLE_WORDS = "ts_filter(words, '{a}')";

/** The function is immutable, so the planner runs it once and plans for the words that it gives. */
export const termsSql = ({ wanted, unwanted }: Terms, parameters: Parameters, { marked = true } = {}) =>
  `tidemark.words_query(${parameters.add(JSON.stringify(wanted))}, ${parameters.add(unwanted)}, ${marked})`;

export const allOf = (...conditions: unknown[]) => conditions.filter(Boolean).join(" AND ");

/** The condition on the rows of the subject's table, as `r`. */
export function matchSql({ subject, filter, terms }: Search, parameters: Parameters, { walking = false } = {}): string {
  const { closesAfter, closesBefore, amountAtLeast, ...others } = filter;
  const ranges = allOf(...Object.values(SORT_KEYS).map((key) => rangeSql(key, filter, parameters)));
  // Status leads the indexes that find a range.
  if (ranges && !walking) others.statuses ??= [...STATUSES];
  return allOf(
    filterSql(subject, others, tableFacets("r", !walking), parameters),
    ranges,
    terms && `words @@ ${termsSql(terms, parameters)}`,
  );
}
