import { invalid } from "../../errors.ts";
import { readInstant } from "../../records/time.ts";
import { type Conventions, plainSigns, quoted } from "./conventions.ts";

/** A date as written: `2026-03-04`, perhaps `17:00:00.5`, perhaps `+01:00`. */
export interface WrittenDate {
  date: string;
  time?: string;
  offset?: string;
}

const TIME =
  /(?:(?<=\d)T|,? (?:at )?)(\d\d?)(?:[:h](\d\d)(?::(\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m))(?: ?([ap])\.?m\.?)? ?(?:(Z|UTC|GMT)|(?:UTC|GMT)?([+-]\d\d(?::?\d\d)?))?$/i;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4})$/;
const DAY_THEN_NAME = /^(?<day>\d\d?)(?:st|nd|rd|th|er|\.)?[- ](?<name>\p{L}{3,})\.?,?[- ](?<year>\d{4})$/u;
const NAME_THEN_DAY = /^(?<name>\p{L}{3,})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/u;

const MONTHS = new Map<string, number>([["sept", 9]]);
for (const language of ["en", "fr", "nl", "de"]) {
  for (const length of ["long", "short"] as const) {
    const names = new Intl.DateTimeFormat(language, { month: length, timeZone: "UTC" });
    for (let month = 1; month <= 12; month++) {
      MONTHS.set(
        names
          .format(Date.UTC(2000, month - 1))
          .toLowerCase()
          .replace(".", ""),
        month,
      );
    }
  }
}

const twoDigits = (value: string | number | undefined) => String(value).padStart(2, "0");

function readDay(text: string, { dateOrder }: Conventions): (string | number | undefined)[] {
  const yearFirst = YEAR_FIRST.exec(text);
  if (yearFirst) return [yearFirst[1], yearFirst[3], yearFirst[4]];

  const yearLast = YEAR_LAST.exec(text);
  if (yearLast) {
    const [first, second, year] = [Number(yearLast[1]), Number(yearLast[3]), yearLast[4]];
    if (!dateOrder && first !== second && first <= 12 && second <= 12) {
      throw invalid(`${quoted(text)} is ambiguous: add --date-order dmy if the day comes first, or --date-order mdy`);
    }
    return (dateOrder ? dateOrder === "dmy" : first > 12) ? [year, second, first] : [year, first, second];
  }

  const { year, name = "", day } = (DAY_THEN_NAME.exec(text) ?? NAME_THEN_DAY.exec(text))?.groups ?? {};
  const month = MONTHS.get(name.toLowerCase());
  if (month) return [year, month, day];
  if (/^\d{5}([.,]\d+)?$/.test(text)) {
    throw invalid(
      `${quoted(text)} is a number, not a date. If it is a spreadsheet's day count, format the column as dates`,
    );
  }
  if (/^\d\d?([-/. ])\w+\1\d\d$/.test(text)) throw invalid(`${quoted(text)} needs a year of four digits`);
  throw invalid(`${quoted(text)} is not a date such as 2026-03-04 or 2026-03-04 17:00`);
}

export function readDate(written: string, conventions: Conventions): WrittenDate {
  const text = plainSigns(written.normalize());
  const clock = TIME.exec(text);
  const [year, month, day] = readDay(text.slice(0, clock?.index), conventions);
  const date = `${year}-${twoDigits(month)}-${twoDigits(day)}`;
  if (!readInstant(date)) {
    const order = conventions.dateOrder ? ` (the date order is ${conventions.dateOrder})` : "";
    throw invalid(`${quoted(text)} is not a real date${order}`);
  }
  if (!clock) return { date };

  const [, hours, minute = "00", second = "00", half, utc, offset] = clock;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hours);
  if (hour > 23 || (half && Number(hours) > 12) || minute > "59" || second >= "60") {
    throw invalid(`${quoted(text)} is not a real time of day`);
  }
  return { date, time: `${twoDigits(hour)}:${minute}:${second.replace(",", ".")}`, offset: utc ? "Z" : offset };
}
