import { dayText, timeText, valueText } from "../../../records/wording.ts";
import type { Address } from "../../navigation/address.ts";
import { type Column, linkToRow, type Row, type Table } from "./table.ts";

/** Postgres also has `infinity`, and years before 1 and after 9999. */
const ORDINARY_DATE = /^[1-9]\d{3}-\d\d-\d\d(T[\d:.]+Z)?$/;

function wordsOf(kind: string, value: unknown): string {
  if (kind === "json") return JSON.stringify(value);
  if (Array.isArray(value)) return value.map((item) => wordsOf(kind, item)).join(", ");
  if (kind === "boolean" && value !== null) return valueText(value);
  const text = String(value);
  if (!ORDINARY_DATE.test(text)) return text;
  return kind === "date" ? dayText(text, "UTC") : kind === "timestamp" ? timeText(text, undefined, true) : text;
}

/** A column's value in words. Laying out megabytes of text would freeze the page. */
export function cellText(row: Row, { name, kind }: Column, longest: number): string {
  const text = wordsOf(kind, row[name]);
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

interface Props {
  table: Table;
  row: Row;
  column: Column;
  address: Address;
  longest: number;
}

/** A value that refers to another row is a link to it. */
export function Cell({ table, row, column, address, longest }: Props) {
  if (row[column.name] === null) return <span class="faint">none</span>;
  const text = cellText(row, column, longest);
  const relation = table.relations.find(
    ({ isList, from }) => !isList && from.at(-1) === column.name && from.every((name) => row[name] !== null),
  );
  return relation && text ? <a href={linkToRow(row, relation, address)}>{text}</a> : text;
}
