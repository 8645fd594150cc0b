import type { Parameters } from "../db/sql.ts";
import type { RecordFilter } from "../records/filter.ts";

export type RecordOrder = "RELEVANCE" | "CLOSES_SOONEST" | "RECENTLY_UPDATED" | "AMOUNT_DESC";

export type Bound = [operator: ">=" | "<" | "<=", key: string | number];

/** Every order ascends by a key that is never null and then by id, so one row comparison resumes it. */
export interface SortKey {
  sql: string;
  type: "text" | "float8";
  /** What a filter asks of the key's field, in terms of the key so that its index can find the range, and the rest. */
  split?(filter: RecordFilter): [bounds: Bound[], rest: RecordFilter];
}

/** Each is spelt as in its index. */
export const SORT_KEYS: Record<Exclude<RecordOrder, "RELEVANCE">, SortKey> = {
  CLOSES_SOONEST: {
    sql: "coalesce(closes_at, 'never')",
    type: "text",
    split({ closesAfter, closesBefore, ...rest }) {
      const bounds: Bound[] = [
        [">=", closesAfter ?? ""],
        ["<", closesBefore ?? "never"],
      ];
      return [closesAfter || closesBefore ? bounds : [], rest];
    },
  },
  RECENTLY_UPDATED: { sql: "date_part('epoch', timestamptz 'epoch' - updated_at)", type: "float8" },
  AMOUNT_DESC: {
    sql: "coalesce(-amount, 'Infinity')",
    type: "float8",
    split: ({ amountAtLeast, ...rest }) => [typeof amountAtLeast === "number" ? [["<=", -amountAtLeast]] : [], rest],
  },
};

export const splitBy = (key: SortKey, filter: RecordFilter): [bounds: Bound[], rest: RecordFilter] =>
  key.split?.(filter) ?? [[], filter];

export const rangeSql = (key: SortKey, filter: RecordFilter, parameters: Parameters) =>
  splitBy(key, filter)[0]
    .map(([operator, value]) => `${key.sql} ${operator} ${parameters.add(value)}`)
    .join(" AND ");
