// A condition in an address is `column:operator:value`.
import { timeText } from "../../../records/wording.ts";
import { type Column, columnName, columnOf, type Table } from "./table.ts";

const OPERATORS = {
  contains: "contains",
  eq: "is",
  neq: "is not",
  gte: "is at least",
  lte: "is at most",
  gt: "is over",
  lt: "is under",
  empty: "is empty",
  filled: "is not empty",
};
const OF_TIMES: Partial<typeof OPERATORS> = { gte: "is from", lte: "is until", gt: "is after", lt: "is before" };

export type Operator = keyof typeof OPERATORS;

const TIMES = ["date", "time", "timestamp"];
const NUMBERS = ["int", "bigint", "float", "decimal"];

export const isNumeric = ({ kind, isList }: Column) => !isList && NUMBERS.includes(kind);
export const isOrdered = ({ kind, isList }: Column) => !isList && kind !== "json" && kind !== "other";
export const takesValue = (operator: Operator) => operator !== "empty" && operator !== "filled";

export const operatorText = ({ kind }: Column, operator: Operator) =>
  (TIMES.includes(kind) && OF_TIMES[operator]) || OPERATORS[operator];

export function operatorsOf(column: Column): Operator[] {
  const { kind, isList } = column;
  if (kind === "json") return ["empty", "filled"];
  if (isList) return ["contains", "empty", "filled"];
  const order: Operator[] = isNumeric(column) || TIMES.includes(kind) ? ["gte", "lte", "gt", "lt"] : [];
  return [...(kind === "text" ? (["contains"] as const) : []), "eq", "neq", ...order, "empty", "filled"];
}

function typed({ kind }: Column, text: string): unknown {
  if (kind === "boolean") return { true: true, false: false }[text] ?? text;
  return (kind === "int" || kind === "float") && text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
}

function testOf(column: Column, operator: Operator, text: string): object {
  if (!takesValue(operator)) return { is: operator === "empty" ? "NULL" : "NOT_NULL" };
  if (operator === "contains")
    return column.isList ? { contains: [typed(column, text)] } : { ilike: `%${text.replace(/[\\%_]/g, "\\$&")}%` };
  return { [operator]: column.isList || column.kind === "json" ? JSON.parse(text) : typed(column, text) };
}

function valueWords({ kind }: Column, text: string): string {
  if (kind === "timestamp" && !Number.isNaN(Date.parse(text))) return timeText(text);
  return kind === "boolean" ? (text === "true" ? "yes" : "no") : text;
}

export interface Condition {
  written: string;
  text: string;
  /** Undefined if it makes no sense for this table. */
  filter?: object;
}

export function readCondition(table: Table, written: string): Condition {
  const [, name = "", given = "", value = ""] = /^(\w+):(\w+):?(.*)$/s.exec(written) ?? [];
  const column = columnOf(table, name);
  const unread = { written, text: written };
  if (!column || !Object.hasOwn(OPERATORS, given)) return unread;
  const operator = given as Operator;
  // A key of any type can be compared.
  if (operator !== "eq" && !operatorsOf(column).includes(operator)) return unread;
  const words = [columnName(column), operatorText(column, operator), takesValue(operator) && valueWords(column, value)];
  try {
    return { written, text: words.filter(Boolean).join(" "), filter: { [name]: testOf(column, operator, value) } };
  } catch {
    return unread;
  }
}

export const filterOf = (conditions: Condition[]) => ({ and: conditions.flatMap(({ filter }) => filter ?? []) });
