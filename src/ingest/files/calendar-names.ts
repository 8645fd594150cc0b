// The words of written dates, as `Intl` spells them.

/** Languages that write Gregorian years. Asking `Intl` for all of them takes time, so English is tried alone first. */
export const DATE_LANGUAGES = (
  "en en-GB fr nl de de-AT es it pt ca gl pl cs sk sl hr sr sr-Latn bs bg mk ro hu el " +
  "da sv nb fi is et lv lt ga mt ru uk tr id ms sw ja zh ko"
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
  const learnName = (table: Map<string, number>, word: string, number: number) => {
    // A word that several names share says nothing, as the Catalan "de març" and the Irish "Meán Fómhair" show.
    if ((table.get(word) ?? number) !== number) names.fillers.add(word);
    table.set(word, table.has(word) && table.get(word) !== number ? 0 : number);
  };
  const learn = (options: Intl.DateTimeFormatOptions, times: number) => {
    const format = new Intl.DateTimeFormat(language, { ...options, calendar: "gregory", timeZone: "UTC" });
    for (let month = 1; month <= times; month++) {
      // Each of these dates is in the next month and on the next day of the week, from a Monday.
      const date = new Date(Date.UTC(2001, 0, 1 + 29 * (month - 1) + 7 * Math.ceil((month - 1) / 3)));
      for (const { type, value } of format.formatToParts(date)) {
        for (const word of wordKey(value).match(/[\p{L}\p{M}]+/gu) ?? []) {
          // A letter alone, such as the P of Sunday in Estonian, would pass for many things.
          const isName = !/^[a-z]$/.test(word);
          if (isName && type === "month" && !/\d/.test(value)) learnName(names.months, word, date.getUTCMonth() + 1);
          else if (isName && type === "weekday") learnName(names.weekdays, word, date.getUTCDay() || 7);
          else if (type !== "dayPeriod" && (type !== "weekday" || value.includes(" ") || value.includes("-")))
            names.fillers.add(word);
        }
      }
    }
  };
  for (const length of ["long", "short"] as const) {
    // Beside a day, many languages inflect the month.
    learn({ weekday: length, day: "numeric", month: length, year: "numeric" }, 12);
    learn({ month: length }, 12);
    learn({ weekday: length }, 7);
  }
  learn({ dateStyle: "medium" }, 12);
  learn({ dateStyle: "long", timeStyle: "short" }, 1);
  learn({ hour: "numeric" }, 1);
  for (const table of [names.months, names.weekdays]) {
    for (const [word, number] of table) if (!number) table.delete(word);
  }
  return names;
}

export function calendarNames(language: string): CalendarNames {
  const names = byLanguage.get(language) ?? collect(language);
  byLanguage.set(language, names);
  return names;
}
