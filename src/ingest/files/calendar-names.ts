// The words of written dates, as `Intl` spells them.

/** Languages that write Gregorian years. Asking `Intl` for all of them takes time, so English is tried alone first. */
export const DATE_LANGUAGES = (
  "en en-GB fr nl de de-AT es it pt ca gl pl cs sk sl hr sr sr-Latn bs bg mk ro hu el " +
  "da sv nb fi is et lv lt ru uk tr id ms sw ja zh ko"
).split(" ");

export interface CalendarNames {
  /** January is 1. */
  months: Map<string, number>;
  /** Monday is 1, and Sunday 7. */
  weekdays: Map<string, number>;
  /** What else stands in a date and its time, such as `de`, `à` and `Uhr`. */
  fillers: Set<string>;
}

/** A word as the tables hold it: in lower case, without accents or dots. */
export const wordKey = (word: string) =>
  word
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f.]/g, "")
    .normalize();

const byLanguage = new Map<string, CalendarNames>();

function collect(language: string): CalendarNames {
  const names: CalendarNames = { months: new Map(), weekdays: new Map(), fillers: new Set() };
  const learn = (options: Intl.DateTimeFormatOptions, times: number) => {
    const format = new Intl.DateTimeFormat(language, { ...options, calendar: "gregory", timeZone: "UTC" });
    for (let month = 1; month <= times; month++) {
      // Each of these dates is in the next month and on the next day of the week, from a Monday.
      const date = new Date(Date.UTC(2001, 0, 1 + 29 * (month - 1) + 7 * Math.ceil((month - 1) / 3)));
      for (const { type, value } of format.formatToParts(date)) {
        const words = wordKey(value).match(/\p{L}+/gu) ?? [];
        // Catalan has "de març", and Portuguese "quarta-feira".
        const name = type === "month" ? words.pop() : type === "weekday" ? words.shift() : undefined;
        if (name && type === "month" && !/\d/.test(value)) names.months.set(name, date.getUTCMonth() + 1);
        // A letter alone, such as the P of Sunday in Estonian, would pass for many things.
        if (name && type === "weekday" && !/^[a-z]$/.test(name)) names.weekdays.set(name, date.getUTCDay() || 7);
        if (type !== "dayPeriod") for (const word of words) names.fillers.add(word);
      }
    }
  };
  for (const length of ["long", "short"] as const) {
    // Beside a day, many languages inflect the month.
    learn({ weekday: length, day: "numeric", month: length, year: "numeric" }, 12);
    learn({ month: length }, 12);
    learn({ weekday: length }, 7);
  }
  learn({ dateStyle: "long", timeStyle: "short" }, 1);
  learn({ hour: "numeric" }, 1);
  return names;
}

export function calendarNames(language: string): CalendarNames {
  const names = byLanguage.get(language) ?? collect(language);
  byLanguage.set(language, names);
  return names;
}
