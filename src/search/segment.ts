import type { Parameters } from "../db/sql.ts";
import type { SortKey } from "./order.ts";
import { type Search, TITLE_WORDS, termsSql } from "./search.ts";

export interface Hit {
  id: string;
  stamp: string;
  key: string | number;
}

/** A part of a search's results that has one order. */
export interface Segment {
  search: Search;
  /** Without one, by rank. */
  sortKey?: SortKey;
  /** Only the matches whose title alone does, or does not, hold the terms. */
  inTitle?: boolean;
  after?: Pick<Hit, "id" | "key">;
  limit: number;
}

export function titleSql({ search: { terms }, inTitle }: Segment, parameters: Parameters) {
  if (!terms || inTitle === undefined) return undefined;
  return `${inTitle ? "" : "NOT "}${TITLE_WORDS} @@ ${termsSql({ ...terms, unwanted: [] }, parameters)}`;
}

export const afterSql = ({ after }: Segment, { sql, type }: SortKey, parameters: Parameters) =>
  after && `(${sql}, id) > (${parameters.add(after.key)}::${type}, ${parameters.add(after.id)})`;
