import { Parameters } from "../db/sql.ts";
import { STATUSES } from "../records/document.ts";
import { SORT_KEYS, type SortKey } from "./order.ts";
import { matchSql, type Search, TITLE_WORDS, termsSql } from "./search.ts";
import type { Terms } from "./terms.ts";

/** Up to this many matches of a text are fetched and sorted. More lie close enough together for an index walk. */
export const MAX_SORTED = 2_000;
/** How many rows of each status a walk with a kept plan may pass, for each one wanted. */
const WALK_RATIO = 40;
/** Each mix of filter fields is a statement that every connection keeps, so only the simple ones are kept. */
const MAX_KEPT_FIELDS = 2;

export interface Hit {
  id: string;
  stamp: string;
  key: string | number;
}

/** A part of a search's results that has one order. */
export interface Stretch {
  search: Search;
  /** Without one, by rank. */
  sortKey?: SortKey;
  /** Only the matches whose title alone does, or does not, hold the terms. */
  inTitle?: boolean;
  after?: Pick<Hit, "id" | "key">;
  limit: number;
}

const allOf = (...conditions: unknown[]) => conditions.filter(Boolean).join(" AND ");

function titleSql({ search: { terms }, inTitle }: Stretch, parameters: Parameters) {
  if (!terms || inTitle === undefined) return undefined;
  return `${inTitle ? "" : "NOT "}${TITLE_WORDS} @@ ${termsSql({ ...terms, unwanted: [] }, parameters)}`;
}

const afterSql = ({ after }: Stretch, { sql, type }: SortKey, parameters: Parameters) =>
  after && `(${sql}, id) > (${parameters.add(after.key)}::${type}, ${parameters.add(after.id)})`;

/** Fetches the matches of a text and sorts them. Undefined if there are over `MAX_SORTED`, unless `however` many. */
export async function sortMatches(stretch: Stretch, terms: Terms, howeverMany: boolean): Promise<Hit[] | undefined> {
  const { search, sortKey, inTitle, limit } = stretch;
  const parameters = new Parameters();
  const rankSql = () =>
    `-ts_rank(${inTitle ? TITLE_WORDS : "words"}, ${termsSql({ ...terms, unwanted: [] }, parameters, { marked: false })}, 1)::float8`;
  const after = afterSql(stretch, { sql: "key", type: sortKey?.type ?? "float8" }, parameters);
  const hits = await search.db.query<Hit & { matches: number }>(
    `SELECT * FROM (
       SELECT *, count(*) OVER () AS matches FROM (
         SELECT id, xmin::text AS stamp, ${sortKey?.sql ?? rankSql()} AS key FROM tidemark.${search.subject} r
         WHERE ${allOf(matchSql(search, parameters), titleSql(stretch, parameters))}
         LIMIT ${howeverMany ? "ALL" : MAX_SORTED + 1}) found) counted
     WHERE ${after ? `${after} ${howeverMany ? "" : `OR matches > ${MAX_SORTED}`}` : "true"}
     ORDER BY key, id LIMIT ${parameters.add(limit)}`,
    parameters.values,
  );
  return howeverMany || (hits[0]?.matches ?? 0) <= MAX_SORTED ? hits : undefined;
}

/** Merges one walk for each status, because status leads every order's index. */
function walk(stretch: Stretch, sortKey: SortKey, kept: boolean) {
  const { statuses = STATUSES, ...filter } = stretch.search.filter;
  const parameters = new Parameters();
  const limit = `${parameters.add(stretch.limit)}::integer`;
  const range = allOf(afterSql(stretch, sortKey, parameters), ...(sortKey.bounds?.(filter, parameters) ?? []));
  const matches = allOf(matchSql({ ...stretch.search, filter }, parameters), titleSql(stretch, parameters));
  const rowsOf = (status: string) =>
    `SELECT *, xmin AS stamp, ${sortKey.sql} AS key FROM tidemark.${stretch.search.subject}
     WHERE ${allOf(`status = ${status}`, range)}`;
  const first = (rows: string) =>
    `(SELECT id, stamp, key FROM (${rows}) r WHERE ${matches} ORDER BY key, id LIMIT ${limit})`;
  const walks = (statuses ?? STATUSES).map((status) => {
    const rows = rowsOf(parameters.add(status));
    return first(kept ? `${rows} ORDER BY key, id LIMIT ${limit} * ${WALK_RATIO}` : rows);
  });
  return {
    text: `SELECT id, stamp, key FROM (${walks.join(" UNION ALL ")}) hits ORDER BY key, id LIMIT ${limit}`,
    values: parameters.values,
  };
}

/** Reads along an order's index, or however else the planner sees fit. */
export async function walkMatches(stretch: Stretch): Promise<Hit[]> {
  const { text, values } = walk(stretch, stretch.sortKey ?? SORT_KEYS.RECENTLY_UPDATED, false);
  return stretch.search.db.query<Hit>(text, values);
}
