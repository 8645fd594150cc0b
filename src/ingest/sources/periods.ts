import { addMs, DAY_MS, earlier, type Instant, later } from "../../records/time.ts";

export type Period = { since: Instant; until: Instant };

/** The most that is held in memory and imported at once. */
const WEEK_MS = 7 * DAY_MS;

/** Cuts a period into weeks, of which the last may be shorter. */
export function weeksOf(since: Instant, until: Instant): Period[] {
  const weeks: Period[] = [];
  for (; addMs(since, WEEK_MS) < until; since = addMs(since, WEEK_MS))
    weeks.push({ since, until: addMs(since, WEEK_MS) });
  return [...weeks, { since, until }];
}

/** The same time in the fewest periods, oldest first. */
export function mergePeriods(periods: Period[]): Period[] {
  const merged: Period[] = [];
  for (const period of periods.toSorted((a, b) => (a.since < b.since ? -1 : 1))) {
    const last = merged.at(-1);
    if (last && period.since <= last.until) last.until = later(period.until, last.until);
    else merged.push({ ...period });
  }
  return merged;
}

/** The parts of a period that another does not cover. */
export const outside = (period: Period, other: Period): Period[] =>
  [
    { since: period.since, until: earlier(period.until, other.since) },
    { since: later(period.since, other.until), until: period.until },
  ].filter(({ since, until }) => since < until);
