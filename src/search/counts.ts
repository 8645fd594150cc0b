import { onlyRow, Parameters } from "../db/sql.ts";
import { matchSql, type Search } from "./search.ts";

export interface Count<Value = string> {
  value: Value;
  count: number;
}

const VALUES = { statuses: "status", sources: "source", regions: "unnest(regions)", topics: "unnest(topics)" };

export type CountedField = keyof typeof VALUES;

export async function countMatches(search: Search): Promise<number> {
  const parameters = new Parameters();
  const text = `SELECT count(*) FROM tidemark.${search.subject} r WHERE ${matchSql(search, parameters)}`;
  return (await onlyRow(search.db.query<{ count: number }>(text, parameters.values))).count;
}

/** The commonest values of a field among the matches. */
export function countBy<Value>(search: Search, field: CountedField, limit: number): Promise<Count<Value>[]> {
  const parameters = new Parameters();
  return search.db.query(
    `SELECT value, count(*) FROM (
       SELECT ${VALUES[field]} COLLATE "C" AS value FROM tidemark.${search.subject} r WHERE ${matchSql(search, parameters)}
     ) matches GROUP BY value ORDER BY count DESC, value LIMIT ${parameters.add(limit)}`,
    parameters.values,
  );
}
