import { LRUCache } from "lru-cache";
import { Temporal } from "temporal-polyfill";
import { invalid } from "../../errors.ts";
import { addMs, type Instant, instantAt, readInstant } from "../../records/time.ts";
import type { WrittenDate } from "./dates.ts";

/** `offset` is missing on a day when the clocks change. `hoursAhead` of UTC are those at its start and its end. */
type Day = { start: Instant; end: Instant; offset?: string; hoursAhead: number[] };

// Temporal is far slower than the rest of reading a row, and a file's dates fall on few days.
const days = new LRUCache<string, Day, { date: string; zone: string }>({
  max: 20_000,
  memoMethod(_key, _stale, { context: { date, zone } }) {
    const day = Temporal.PlainDate.from(date);
    const start = day.toZonedDateTime(zone);
    const next = day.add({ days: 1 }).toZonedDateTime(zone);
    const isSteady = start.offset === next.offset && start.hour === 0 && start.offset.length === "+00:00".length;
    return {
      start: instantAt(start.epochMilliseconds),
      end: instantAt(next.epochMilliseconds - 1000),
      offset: isSteady ? start.offset : undefined,
      hoursAhead: [start, next].map(({ offsetNanoseconds }) => offsetNanoseconds / 3.6e12),
    };
  },
});

export const dayIn = (date: string, zone: string) => days.memo(`${date} ${zone}`, { context: { date, zone } });

/** A bare date is the start or the last second of that day, in UTC if no zone is given. */
export function instantOf(written: WrittenDate, fileZone: string | undefined, edge: "start" | "end"): Instant {
  const { date, offset, zone = fileZone } = written;
  if (!written.time && !offset) return dayIn(date, zone ?? "UTC")[edge];
  const time = written.time ?? (edge === "start" ? "00:00:00" : "23:59:59");
  if (time === "24:00:00") return addMs(instantOf({ ...written, time: "23:59:59" }, zone, edge), 1000);
  const known = offset ?? (zone && dayIn(date, zone).offset);
  if (known) {
    const instant = readInstant(`${date}T${time}${known}`);
    if (!instant) throw invalid(`${known} is not a real offset from UTC`);
    return instant;
  }
  if (!zone) throw invalid(`${date} ${time} has no time zone: add --timezone, such as --timezone Europe/Brussels`);
  try {
    const local = Temporal.PlainDateTime.from(`${date}T${time}`);
    return instantAt(local.toZonedDateTime(zone, { disambiguation: "reject" }).epochMilliseconds);
  } catch {
    throw invalid(`${date} ${time} comes twice or never in ${zone}, as the clocks change then: write its offset too`);
  }
}
