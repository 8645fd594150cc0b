import { invalid } from "../errors.ts";

/** An instant as ISO 8601 in UTC with milliseconds, so that text order is time order. */
export type Instant = string;

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

const ISO_8601 =
  /^(\d{4})-(\d\d)-(\d\d)(?:[T ]([01]\d|2[0-3]):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:Z|([+-]\d\d)(?::?(\d\d))?))?$/i;

export const INSTANT_HINT = "a real date such as 2026-03-04, or a time with its zone such as 2026-03-04T17:00:00+01:00";

export const instantAt = (epochMs: number): Instant => new Date(epochMs).toISOString();

export const addMs = (instant: Instant, ms: number): Instant => instantAt(Date.parse(instant) + ms);

export const later = (a: Instant, b: Instant | null | undefined): Instant => (b && b > a ? b : a);

export const earlier = (a: Instant, b: Instant | null | undefined): Instant => (b && b < a ? b : a);

/** Reads ISO 8601 with a zone; a bare date means 00:00 UTC. Undefined for anything else. */
export function readInstant(text: string): Instant | undefined {
  const parts = ISO_8601.exec(text.trim());
  if (!parts) return undefined;
  const [, year, month, day, hour = "00", minute = "00", second = "00", fraction = "", zoneHour, zoneMinute] = parts;
  const date = `${year}-${month}-${day}`;
  // Date.parse turns 30 February into 2 March.
  if (Number(day) > 28 && new Date(date).getUTCDate() !== Number(day)) return undefined;
  const local = `${date}T${hour}:${minute}:${second}.${fraction.padEnd(3, "0").slice(0, 3)}`;
  const epochMs = Date.parse(zoneHour ? `${local}${zoneHour}:${zoneMinute ?? "00"}` : `${local}Z`);
  if (Number.isNaN(epochMs)) return undefined;
  const instant = zoneHour ? instantAt(epochMs) : `${local}Z`;
  return instant >= "0001" ? instant : undefined;
}

export function parseInstant(text: string, name: string): Instant {
  const instant = readInstant(text);
  if (!instant) throw invalid(`${name} must be ${INSTANT_HINT}; got ${JSON.stringify(text.slice(0, 60))}.`);
  return instant;
}

const UNIT_MS: Record<string, number> = { s: 1_000, m: 60_000, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

/** Milliseconds in a duration such as `90s`, `1h` or `14d`. */
export function parseDuration(text: string, name: string): number {
  if (text.trim() === "0") return 0;
  const [, count, unit = ""] = /^(\d{1,5}(?:\.\d+)?) ?([a-z])$/.exec(text.trim().toLowerCase()) ?? [];
  const unitMs = UNIT_MS[unit];
  if (!unitMs) throw invalid(`${name} must be a duration such as 90s, 30m, 12h or 14d; got ${JSON.stringify(text)}.`);
  return Math.round(Number(count) * unitMs);
}
