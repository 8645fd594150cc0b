// A day in an address comes with its time zone, so that it is the same stretch of time for whoever opens it.
import { Temporal } from "temporal-polyfill";
import type { Address } from "./address.ts";

export const readerZone = Temporal.Now.timeZoneId();

export const zoneOf = (address: Address) => address.get("zone") ?? "UTC";

/** An instant's date, as a date field takes it. By default today's. */
export const dateOf = (instant = new Date().toISOString(), zone = readerZone) =>
  Temporal.Instant.from(instant).toZonedDateTimeISO(zone).toPlainDate().toString();

/** A day's first and last millisecond, and the next day's first. Undefined unless the date and the zone are real. */
export function dayOf(date: string | null, zone: string) {
  if (!date || !/^\d{4}-\d\d-\d\d$/.test(date)) return undefined;
  try {
    const day = Temporal.PlainDate.from(date);
    const [start = 0, next = 0] = [day, day.add({ days: 1 })].map(
      (each) => each.toZonedDateTime(zone).epochMilliseconds,
    );
    const instant = (epochMs: number) => new Date(epochMs).toISOString();
    return { start: instant(start), end: instant(next - 1), next: instant(next) };
  } catch {
    return undefined;
  }
}

/** An instant as a field for a date and time takes it, in the reader's zone. */
export const localOf = (instant: string) =>
  Temporal.Instant.from(instant)
    .toZonedDateTimeISO(readerZone)
    .toPlainDateTime()
    .toString({ smallestUnit: "second" })
    .replace(/(T\d\d:\d\d):00$/, "$1");

export const instantOfLocal = (text: string) =>
  new Date(Temporal.PlainDateTime.from(text).toZonedDateTime(readerZone).epochMilliseconds).toISOString();
