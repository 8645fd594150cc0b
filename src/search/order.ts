import type { Parameters } from "../db/sql.ts";
import type { RecordFilter } from "../records/filter.ts";

export type RecordOrder = "RELEVANCE" | "CLOSES_SOONEST" | "RECENTLY_UPDATED" | "AMOUNT_DESC";

/** Every order ascends by a key that is never null and then by id, so one row comparison resumes it. */
export interface SortKey {
  sql: string;
  type: "text" | "float8";
  /** What a filter asks of the key's field, in terms of the key, so that its index can find the range. */
  range?(filter: RecordFilter, parameters: Parameters): string | undefined;
}

const CLOSES = "coalesce(closes_at, 'never')";
const AMOUNT = "coalesce(-amount, 'Infinity')";

/** Each is spelt as in its index. */
export const SORT_KEYS: Record<Exclude<RecordOrder, "RELEVANCE">, SortKey> = {
  CLOSES_SOONEST: {
    sql: CLOSES,
    type: "text",
    range: ({ closesAfter, closesBefore }, parameters) =>
      closesAfter || closesBefore
        ? `${CLOSES} >= ${parameters.add(closesAfter ?? "")} AND ${CLOSES} < ${parameters.add(closesBefore ?? "never")}`
        : undefined,
  },
  RECENTLY_UPDATED: { sql: "date_part('epoch', timestamptz 'epoch' - updated_at)", type: "float8" },
  AMOUNT_DESC: {
    sql: AMOUNT,
    type: "float8",
    range: ({ amountAtLeast }, parameters) =>
      typeof amountAtLeast === "number" ? `${AMOUNT} <= ${parameters.add(-amountAtLeast)}` : undefined,
  },
};
