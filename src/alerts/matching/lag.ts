import { onlyRow, type Sql } from "../../db/sql.ts";

const LAG = `SELECT (SELECT count(*) FROM tidemark.saved_search) AS searches, head_seq - matched AS events,
    coalesce((SELECT date_part('epoch', clock_timestamp() - published_at) FROM tidemark.event WHERE seq = matched + 1), 0) AS seconds
  FROM tidemark.feed, least(head_seq, tidemark.matched_seq()) matched`;

/** How far matching is behind the feed. */
export const readMatchingLag = (sql: Sql) =>
  onlyRow(sql.query<{ searches: number; events: number; seconds: number }>(LAG));
