import { LRUCache } from "lru-cache";
import { Parameters } from "../db/sql.ts";
import { lookupFor } from "../paging/page-size.ts";
import { STATUSES } from "../records/document.ts";
import { labelBoundsSql } from "./label-bounds.ts";
import { rangeSql, SORT_KEYS } from "./order.ts";
import { allOf, matchSql, type Search } from "./search.ts";
import { afterSql, type Hit, type Segment, titleSql } from "./segment.ts";

/** How many rows a quick walk may pass for each one wanted. */
const QUICK_ROWS = 40;
/** Each mix of filter fields is a prepared statement on every connection, so only simple mixes get one. */
const QUICK_FIELDS = 2;

const fieldCount = ({ filter }: Search) => Object.keys(filter).filter((field) => field !== "statuses").length;

export const isSimple = (search: Search) => !search.terms && fieldCount(search) <= QUICK_FIELDS;

/** Each value of a filter is tested on each row, so a long list is as much work as many rows. */
export const lookupIn = ({ db, filter }: Search, rows: number) =>
  lookupFor(db, rows + Object.values(filter).flat().length);

/** Rows that the index passes over escape a quick walk's limit, so it may do that only for labels that filled a page. */
const commonLabels = new LRUCache<string, boolean>({ maxSize: 500_000, sizeCalculation: (_, key) => key.length + 50 });

/** Status leads every order's index, so a walk merges one for each status. */
function walkSql(segment: Segment, { quick, bounded }: { quick: boolean; bounded?: boolean }): [string, unknown[]] {
  const { search, sortKey = SORT_KEYS.RECENTLY_UPDATED } = segment;
  const { statuses, ...filter } = search.filter;
  const parameters = new Parameters();
  const limit = `${parameters.add(segment.limit)}::integer`;
  const range = allOf(
    afterSql(segment, sortKey, parameters),
    quick && rangeSql(sortKey, filter, parameters),
    bounded && labelBoundsSql(search, parameters),
  );
  const matches = allOf(matchSql({ ...search, filter }, parameters, { walking: quick }), titleSql(segment, parameters));
  // Without a limit of its own, a subquery is planned as if all its rows were wanted.
  const merged = (columns: string, condition: string, most: string) => {
    const walks = (statuses ?? STATUSES).map(
      (status) => `(SELECT ${columns}, xmin AS stamp, ${sortKey.sql} AS key FROM tidemark.${search.subject} r
        WHERE ${allOf(`status = ${parameters.add(status)}`, range, condition)} ORDER BY key, id LIMIT ${most})`,
    );
    return `SELECT * FROM (${walks.join(" UNION ALL ")}) walks ORDER BY key, id LIMIT ${most}`;
  };
  const text = quick
    ? `SELECT id, stamp, key FROM (${merged("*", "", `${limit} * ${QUICK_ROWS}`)}) r
       WHERE ${matches} ORDER BY key, id LIMIT ${limit}`
    : merged("id", matches, limit);
  return [text, parameters.values];
}

/**
 * Reads along an order's index with a cached plan. Most filters fill a page within a few hundred rows, which
 * takes less time than planning does. Undefined for a search that does not.
 */
export async function walkQuickly(segment: Segment): Promise<Hit[] | undefined> {
  const { subject, filter } = segment.search;
  if (!isSimple(segment.search)) return undefined;
  const labels = JSON.stringify([subject, filter.statuses, filter.regions, filter.topics]);
  const hits = await lookupIn(
    segment.search,
    segment.limit,
  )<Hit>(...walkSql(segment, { quick: true, bounded: commonLabels.get(labels) }));
  const isFull = hits.length === segment.limit;
  commonLabels.set(labels, isFull && segment.limit > 10);
  return isFull || !fieldCount(segment.search) ? hits : undefined;
}

/** Reads along an order's index for as long as it takes, unless the planner knows better. */
export const walkMatches = (segment: Segment) => segment.search.db.query<Hit>(...walkSql(segment, { quick: false }));
