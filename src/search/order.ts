import type { Parameters } from "../db/sql.ts";
import type { RecordFilter } from "../records/filter.ts";

export type RecordOrder = "RELEVANCE" | "CLOSES_SOONEST" | "RECENTLY_UPDATED" | "AMOUNT_DESC";

/** Every order ascends by a key that is never null and then by id, so one row comparison resumes it. */
export interface SortKey {
  sql: string;
  type: "text" | "float8";
  /** Repeats a filter's range in terms of the key, so that a walk along its index starts and stops there. */
  bounds?(filter: RecordFilter, parameters: Parameters): unknown[];
}

const CLOSES = "coalesce(closes_at, 'never')";
const AMOUNT = "coalesce(-amount, 'Infinity')";

/** Each is spelt as in its index. */
export const SORT_KEYS: Record<Exclude<RecordOrder, "RELEVANCE">, SortKey> = {
  CLOSES_SOONEST: {
    sql: CLOSES,
    type: "text",
    bounds: ({ closesAfter, closesBefore }, parameters) => [
      closesAfter && `${CLOSES} >= ${parameters.add(closesAfter)}`,
      closesBefore && `${CLOSES} < ${parameters.add(closesBefore)}`,
    ],
  },
  RECENTLY_UPDATED: { sql: "date_part('epoch', timestamptz 'epoch' - updated_at)", type: "float8" },
  AMOUNT_DESC: {
    sql: AMOUNT,
    type: "float8",
    bounds: ({ amountAtLeast }, parameters) => [
      typeof amountAtLeast === "number" && `${AMOUNT} <= ${parameters.add(-amountAtLeast)}`,
    ],
  },
};
