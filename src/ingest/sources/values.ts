import { Temporal } from "temporal-polyfill";
import type { Money } from "../../records/notice.ts";
import { type Instant, readInstant } from "../../records/time.ts";
import { htmlToText } from "../files/html.ts";
import { instantOf } from "../files/zones.ts";

export const END_OF_DAY = "23:59:59.999";

/**
 * The instant of an ISO date with or without a time and an offset. `zone` and `time` stand in for what it lacks.
 * Takes XML dates such as `2026-10-20+02:00` too.
 */
export function instantIn(zone: string, text: string, time = "00:00:00"): Instant {
  const [, date = "", written = time, offset] = /^(.{10})(?:[T ]([\d:.]+))?(Z|[+-][\d:]+)?$/.exec(text.trim()) ?? [];
  if (!readInstant(`${date}T${written}Z`)) throw new RangeError(`${JSON.stringify(text.slice(0, 60))} is not a date`);
  return instantOf({ date, time: written, offset }, zone, "start");
}

/** An eForms deadline: a date and perhaps a time, each with its offset. */
export const eformsDeadline = (zone: string, date: string, time: string | undefined) =>
  time && /[Z+-]/.test(time)
    ? instantIn(zone, `${date.slice(0, 10)}T${time}`)
    : instantIn(zone, date, time ?? END_OF_DAY);

export const wallClock = (instant: Instant, zone: string) =>
  Temporal.Instant.from(instant).toZonedDateTimeISO(zone).toPlainDateTime();

/** The closing part of an application window. It replaces both ways of stating one in a stored record. */
export function closing(deadlines: Instant[]) {
  const distinct = [...new Set(deadlines)].sort();
  if (distinct.length === 0) return undefined;
  return distinct.length > 1 ? { closes_at: null, deadlines: distinct } : { closes_at: distinct[0], deadlines: null };
}

/** As `closing`, for a notice whose deadline a correction may have put in doubt. A certain deadline ends that doubt. */
export function closingInDoubt(deadlines: Instant[], doubt: string | undefined) {
  if (!deadlines.length && doubt === undefined) return undefined;
  return { ...closing(deadlines), may_have_moved: doubt !== undefined || null };
}

/** Null for 0, `none` and whatever else sources write for "not stated". */
export function amountOf(value: unknown): number | null {
  const amount = typeof value === "string" || typeof value === "number" ? Number(value) : 0;
  return Number.isFinite(amount) && amount > 0 ? amount : null;
}

/** The sum, if every part is stated and in one currency. */
export function totalOf(amounts: unknown[], currencies: (string | null | undefined)[]): Money | undefined {
  const [currency, ...others] = new Set(currencies);
  const stated = amounts.map(amountOf).filter((amount) => amount !== null);
  if (!currency || others.length || !stated.length || stated.length < amounts.length) return undefined;
  return { amount: Math.round(stated.reduce((sum, amount) => sum + amount) * 100) / 100, currency };
}

/** `fr` for `FRA`. */
export const languageCode = (code: string) => new Intl.Locale(code.replace("_", "-")).baseName.toLowerCase();

/** Undefined for an empty list, so that a partial row leaves the stored one alone. */
export const unlessEmpty = <Item>(list: Item[]) => (list.length ? list : undefined);

/** A title or description in one language. */
export const textIn = (language: string, text: string | null | undefined) =>
  text?.trim() ? { [language]: htmlToText(text) } : undefined;
