// Turns a written date into an instant, and settles what a time of 00:00 means.
import { invalid } from "../../errors.ts";
import { type Instant, instantAt, readInstant } from "../../records/time.ts";
import { type Conventions, OtherKindError, quoted } from "./conventions.ts";
import { readDate, type WrittenDate } from "./dates.ts";
import { instantOf } from "./zones.ts";

/** Seconds or milliseconds since 1970, from 2001 to 2033. Later ones could be a date without marks. */
const EPOCH = /^1\d{9}(\d{3})?$/;
/** Programs write a bare date with seconds. People write this for noon as often as for midnight. */
const TWELVE_AM = /(?<![\d:.])12(?:[:.]00)? ?a\.? ?m/i;
/** What databases and spreadsheets write for a date that was never set. */
const PLACEHOLDER = /^(?:0001-01-01|1753-01-01|1899-12-3[01]|1900-01-01|1970-01-01)$/;

const hasZone = ({ offset, zone }: WrittenDate) => !!(offset ?? zone);

function checkDeadline(text: string, written: WrittenDate, { midnight, strictDeadlines }: Conventions): void {
  const { date, time } = written;
  if (strictDeadlines && PLACEHOLDER.test(date))
    throw new OtherKindError(`${quoted(text)} stands for a date that was never set`);
  if (midnight || !time || /[1-9]/.test(time)) return;
  const isTwelve = TWELVE_AM.test(text);
  if (!(hasZone(written) ? strictDeadlines : isTwelve || strictDeadlines === "timeColumn")) return;
  throw invalid(
    `${quoted(text)} is ambiguous: add --midnight day if the deadline is the end of ${date}, or --midnight exact if it is its start` +
      (isTwelve ? ". If noon is meant, add --translate 'closes_at:*12:00 AM=*12:00 PM'" : ""),
  );
}

export function readMoment(given: string, edge: "start" | "end", conventions: Conventions): Instant {
  const { midnight, timezone, strictDeadlines } = conventions;
  const text = EPOCH.test(given) ? instantAt(Number(given.padEnd(13, "0"))) : given;
  // Most exports write ISO 8601 with a zone, which is far quicker to read.
  const exact = text.length > "2026-03-04".length && readInstant(text);
  const isInDoubt = midnight === "day" || (strictDeadlines && edge === "end");
  if (exact && !(isInDoubt && /^.{11}00:00/.test(text))) return exact;
  const written = readDate(text, conventions);
  if (conventions.needsZone && written.time && !hasZone(written)) {
    throw invalid(
      `${quoted(text)} has no time zone. An export's times are in UTC, so add --timezone UTC if a program dropped that. ` +
        "If you typed it, write its zone after it",
    );
  }
  if (edge === "end") checkDeadline(text, written, conventions);
  // Spreadsheets and databases write a bare date with a time of 00:00 and no zone.
  const isDay = (midnight ?? (hasZone(written) ? "exact" : "day")) === "day";
  if (!isDay || !written.time || /[1-9]/.test(written.time)) return instantOf(written, timezone, edge);
  return instantOf(timezone ? { date: written.date } : { ...written, time: undefined }, timezone, edge);
}
