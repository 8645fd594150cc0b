import { Parameters } from "../db/sql.ts";
import { lastVersionSql, type SizedVersionKey } from "../history/version.ts";
import { matchSql, type Search } from "./search.ts";

/** Matches in id order. An id never changes, so a walk through all of them meets none twice, whatever is written. */
export function readMatchesById(search: Search, afterId: string, limit: number): Promise<SizedVersionKey[]> {
  const parameters = new Parameters();
  return search.db.query(
    `SELECT r.id AS "recordId", v.version, v.size FROM (
       SELECT id FROM tidemark.${search.subject} r WHERE ${matchSql(search, parameters)} AND id > ${parameters.add(afterId)}
       ORDER BY id LIMIT ${parameters.add(limit)}) r, LATERAL ${lastVersionSql("r.id")} v
     ORDER BY r.id`,
    parameters.values,
  );
}
