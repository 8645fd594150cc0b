import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from "../paging/page-size.ts";
import type { Arguments } from "./policy.ts";

export const RECORD_COST = 10;
const FILTER_VALUE_COST = 10;

const leavesIn = (value: unknown): number =>
  typeof value === "object" && value ? Object.values(value).reduce((sum: number, item) => sum + leavesIn(item), 0) : 1;

/** The cost of a statement, which grows with the filter that it applies. */
const statementCost =
  (base: number) =>
  ({ filter, where }: Arguments) =>
    base + FILTER_VALUE_COST * (leavesIn(filter ?? {}) + leavesIn(where ?? {}));

export const PAGE_STATEMENT_COST = 10_000;

const searchCost = statementCost(PAGE_STATEMENT_COST);
export const countCost = statementCost(20_000);
export const digestCost = statementCost(300_000);

/** The cost of a page of a tracked table, whose filter nests. */
export const tablePageCost =
  (base: number) =>
  ({ filter }: Arguments) =>
    base + (filter ? leavesIn(filter) : 0);

/** A size that is out of range counts as none: its field refuses it, with a better message than the cost would. */
export const inRange = (size: number) => (size >= 0 && size <= MAX_PAGE_SIZE ? size : 0);

export const pageSizeAsked = ({ first, last }: Arguments) => inRange(Number(first ?? last ?? DEFAULT_PAGE_SIZE));

/** The policy of a page at the root, but for its feature. */
export const ROOT_PAGE = { cost: searchCost, listSize: pageSizeAsked, parts: [] };
