import { Temporal } from "temporal-polyfill";

/** Whole days, from `first` up to and including `last`. */
export interface Span {
  first: string;
  last: string;
}

/** A chart has no more bars, whatever its period. */
const MAX_SPANS = 32;

type Day = Temporal.PlainDate;

const UNITS = {
  day: (day: Day) => day.add({ days: 1 }),
  week: (day: Day) => day.add({ days: 8 - day.dayOfWeek }),
  month: (day: Day) => day.with({ day: 1 }).add({ months: 1 }),
  quarter: (day: Day) => day.with({ day: 1 }).add({ months: 3 - ((day.month - 1) % 3) }),
  year: (day: Day) => day.with({ month: 1, day: 1 }).add({ years: 1 }),
  decade: (day: Day) => day.with({ month: 1, day: 1 }).add({ years: 10 - (day.year % 10) }),
  century: (day: Day) => day.with({ month: 1, day: 1 }).add({ years: 100 - (day.year % 100) }),
};

export type Unit = keyof typeof UNITS;

export const addDays = (date: string, days: number) => Temporal.PlainDate.from(date).add({ days }).toString();

/** Cuts a period at the calendar's shortest unit that gives few enough spans. The first and last may be partial. */
export function cutPeriod({ first, last }: Span): { unit: Unit; spans: Span[] } {
  const end = Temporal.PlainDate.from(last);
  const isWithin = (day: Day) => Temporal.PlainDate.compare(day, end) <= 0;
  let cut = { unit: "day" as Unit, spans: [] as Span[] };
  for (const unit of Object.keys(UNITS) as Unit[]) {
    cut = { unit, spans: [] };
    let day = Temporal.PlainDate.from(first);
    while (isWithin(day) && cut.spans.length < MAX_SPANS) {
      const next = UNITS[unit](day);
      cut.spans.push({ first: String(day), last: isWithin(next) ? String(next.subtract({ days: 1 })) : last });
      day = next;
    }
    if (!isWithin(day)) break;
  }
  return cut;
}

const formatOf = (options: Intl.DateTimeFormatOptions) =>
  new Intl.DateTimeFormat("en-GB", { ...options, timeZone: "UTC" });
const LONG = formatOf({ dateStyle: "long" });
const DAY = formatOf({ day: "numeric", month: "short" });
const MONTH = formatOf({ month: "short", year: "numeric" });

/** "10 April – 10 May 2026". */
export const spanText = ({ first, last }: Span) => LONG.formatRange(new Date(first), new Date(last));

/** For a chart's axis. */
export const tickText = ({ first }: Span, unit: Unit) =>
  (unit === "day" || unit === "week" ? DAY : MONTH).format(new Date(first));
