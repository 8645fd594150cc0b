import { Parameters } from "../db/sql.ts";
import { allOf, matchSql, TITLE_WORDS, termsSql } from "./search.ts";
import { afterSql, type Hit, type Segment, titleSql } from "./segment.ts";

/** Up to this many matches are fetched and sorted. More lie close enough together for a walk along an index. */
export const MAX_SORTED = 2_000;

function rankSql({ search, inTitle }: Segment, parameters: Parameters) {
  const query = termsSql({ wanted: search.terms?.wanted ?? [], unwanted: [] }, parameters, { marked: false });
  // With 1, a shorter title ranks higher.
  return inTitle ? `-ts_rank(${TITLE_WORDS}, ${query}, 1)::float8` : `-ts_rank(words, ${query})::float8`;
}

/** Fetches the matches and sorts them. Undefined if there are too many. */
export async function sortMatches(segment: Segment, { howeverMany = false } = {}) {
  const { search, sortKey, limit } = segment;
  const parameters = new Parameters();
  const key = sortKey?.sql ?? rankSql(segment, parameters);
  const after = afterSql(segment, { sql: "key", type: sortKey?.type ?? "float8" }, parameters) ?? "true";
  // The limit lies outside the fence, or the planner would scan the table in the hope of reaching it soon.
  const hits = await search.db.query<Hit & { tooMany: boolean }>(
    `WITH matches AS MATERIALIZED (
       SELECT id, xmin AS stamp, ${key} AS key FROM tidemark.${search.subject} r
       WHERE ${allOf(matchSql(search, parameters), titleSql(segment, parameters))}
     ), counted AS (
       SELECT *, ${howeverMany ? "false" : `count(*) OVER () > ${MAX_SORTED}`} AS "tooMany"
       FROM (SELECT * FROM matches LIMIT ${howeverMany ? "ALL" : MAX_SORTED + 1}) few
     )
     SELECT * FROM counted WHERE "tooMany" OR ${after} ORDER BY key, id LIMIT ${parameters.add(limit)}`,
    parameters.values,
  );
  return hits[0]?.tooMany ? undefined : hits;
}
