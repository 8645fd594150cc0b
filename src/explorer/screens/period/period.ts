import type { RecordFilter } from "../../../client/index.ts";
import type { DiffKind } from "../../generated/graphql.ts";
import type { Address } from "../../navigation/address.ts";
import { dateOf, dayOf, readerZone } from "../../navigation/days.ts";
import { addDays, type Span } from "./spans.ts";

export const KINDS = [
  { name: "added", kind: "ADDED", text: "New" },
  { name: "changed", kind: "CHANGED", text: "Changed" },
  { name: "removed", kind: "REMOVED", text: "Removed" },
] as const satisfies { name: string; kind: DiffKind; text: string }[];

export interface Period extends Span {
  zone: string;
  today: string;
}

/** The records that are compared. */
export interface Subset {
  subject: string;
  filter: RecordFilter;
}

export const lastDays = (days: number, today: string): Span => ({ first: addDays(today, 1 - days), last: today });

/** The days that an address asks for, by default the last 30, or why they cannot be compared. */
export function readPeriod(address: Address): Period | { refusal: string } {
  // Not `zone`, which belongs to the filters on deadlines and is cleared with them.
  const zone = address.get("tz") ?? (address.has("first") || address.has("last") ? "UTC" : readerZone);
  if (!dayOf("2000-01-01", zone)) return { refusal: `“${zone}” is not a time zone such as Europe/Brussels.` };
  const wrong = [address.get("first"), address.get("last")].find((day) => day && (!dayOf(day, zone) || day < "1000"));
  if (wrong) return { refusal: `“${wrong}” is not a real date, written as 2026-04-17.` };
  const today = dateOf(undefined, zone);
  const asked = address.get("last");
  const last = asked && asked < today ? asked : today;
  const first = address.get("first") || lastDays(30, last).first;
  if (first > today) return { refusal: "The first day has not come yet." };
  return first > last ? { refusal: "The first day is after the last." } : { first, last, zone, today };
}

/** The instants to compare. A difference leaves out what happened at `from` itself, and today has no end yet. */
export const instantsOf = ({ first, last }: Span, { zone, today }: Period) => ({
  from: dayOf(addDays(first, -1), zone)?.end as string,
  to: last < today ? dayOf(last, zone)?.end : undefined,
});
