import { invalid } from "../../errors.ts";
import { readInstant } from "../../records/time.ts";
import { type Conventions, OtherKindError, plainSigns, quoted } from "./conventions.ts";
import { eraStart, meaningsOf, onlyMonth } from "./date-words.ts";
import { cutOffset, cutTime, twoDigits } from "./time-of-day.ts";
import { readZoneName } from "./zone-names.ts";

/** A date as written: `2026-03-04`, perhaps `17:00:00.5` or `24:00:00`, perhaps `+01:00` or a zone of its own. */
export interface WrittenDate {
  date: string;
  time?: string;
  offset?: string;
  zone?: string;
}

type Order = NonNullable<Conventions["dateOrder"]>;
type Parts = [year: string, month: string, day: string];

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ]((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d))?$/;
const NUMERIC = /(?<![\d:])(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])/;
const COMPACT = /^(\d{8})(?:[T ]?(\d\d)(\d\d)(\d\d)?)?(?![\d:])/;
const EAST_ASIAN = /(\p{Script=Han}{2})? ?(\d+|元) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]/u;
/** A year of two digits is of this century only if that is at most this far ahead. */
const YEARS_AHEAD = 10;

const notADate = (written: string) =>
  // With a day and a year it is a date that cannot be read, which must not pass for no date.
  (/\d\D+\d/.test(written) && !/^\D*\d{4} ?[-/] ?\d+\D*$|^\D*Q\d\D+\d+$/.test(written) ? invalid : otherKind)(
    `${quoted(written)} is not a date such as 2026-03-04 or 2026-03-04 17:00`,
  );

const otherKind = (message: string) => new OtherKindError(message);

const isoOf = ([year, month, day]: Parts) =>
  `${year.length === 2 ? `20${year}` : year}-${twoDigits(month)}-${twoDigits(day)}`;

/** Respells 2028年3月15日 17時00分, 令和10年3月15日 and 20280315T1700 with the usual marks. */
function withMarks(text: string): string {
  if (!/[年년]/.test(text)) {
    return text.replace(COMPACT, (_, digits: string, hour, minute, second = "00") => {
      const parts = /^(19|20)\d\d[01]/.test(digits) ? /(....)(..)(..)/ : /(..)(..)(....)/;
      return digits.replace(parts, "$1-$2-$3") + (hour ? `T${hour}:${minute}:${second}` : "");
    });
  }
  return text
    .replace(EAST_ASIAN, (whole, era = "", year: string, month, day) => {
      const start = year.length === 4 && !era ? 0 : eraStart(era);
      return start === undefined ? whole : `${start + (Number(year) || 1)}-${month}-${day} `;
    })
    .replace(/(\d+) ?[時时시](?: ?(\d+) ?[分분])?/, (_, hour, minute = 0) => `${hour}:${twoDigits(minute)}`);
}

/** The one real date that three numbers can be. */
function inOrder([a, b, c]: Parts, written: string, { dateOrder }: Conventions): Parts {
  if (a.length === 4 && c.length <= 2) return [a, b, c];
  if (c.length < 2 || a.length === 4) throw notADate(written);
  const readings: Record<Order, Parts> = { dmy: [c, b, a], mdy: [c, a, b], ymd: [a, b, c] };
  const orders: Order[] = a.length === 2 && c.length === 2 ? ["dmy", "mdy", "ymd"] : ["dmy", "mdy"];
  if (dateOrder && orders.includes(dateOrder)) return readings[dateOrder];
  const real = orders.filter((order) => readInstant(isoOf(readings[order])));
  const dates = real.map((order) => isoOf(readings[order]));
  if (new Set(dates).size <= 1) return readings[real[0] ?? "dmy"];
  const choices = real.map((order, index) => `--date-order ${order} if it is ${dates[index]}`);
  throw invalid(
    `${quoted(written)} is ambiguous${orders.length > 2 ? ", as its year lacks four digits" : ""}: add ${choices.join(", or ")}`,
  );
}

/** Takes the month's name out of `words`. */
function namedDate(numbers: string[], words: string[], written: string, { language, dateOrder }: Conventions): Parts {
  // The last one, since the Spanish `mar, 14 mar` starts with Tuesday.
  const index = words.findLastIndex((word) => meaningsOf(word, language)?.months.size);
  const [first = "", second = "", another] = numbers;
  const isYearFirst = first.length === 4 || (dateOrder === "ymd" && second.length < 4);
  const [year, day] = isYearFirst ? [first, second] : [second, first];
  if (index < 0 || another || !/^(\d\d){1,2}$/.test(year) || !/^\d\d?$/.test(day)) throw notADate(written);
  const [name = ""] = words.splice(index, 1);
  return [year, String(onlyMonth(name, meaningsOf(name, language) as never)), day];
}

function checkedDate(parts: Parts, written: string, { dateOrder }: Conventions): string {
  const date = isoOf(parts);
  if (!readInstant(date)) {
    throw invalid(`${quoted(written)} is not a real date${dateOrder ? ` (the date order is ${dateOrder})` : ""}`);
  }
  const [year] = parts;
  if (year.length === 2 && 2000 + Number(year) > new Date().getUTCFullYear() + YEARS_AHEAD) {
    throw invalid(`${quoted(written)} may be in 19${year} or 20${year}, so it needs a year of four digits`);
  }
  if (/^25\d\d$/.test(year))
    throw invalid(`${quoted(written)} seems to be of the Buddhist era, which is 543 years ahead`);
  return date;
}

/** Leaves the words that are neither filler nor a weekday. A weekday must be the date's own. */
function otherWords(words: string[], date: string, written: string, { language }: Conventions): string[] {
  const weekday = words.length ? new Date(date).getUTCDay() || 7 : 0;
  return words.filter((word) => {
    const fits = (isEverywhere: boolean) => {
      const meanings = meaningsOf(word, language, isEverywhere);
      return meanings?.isFiller || meanings?.weekdays.has(weekday);
    };
    if (fits(false) || fits(true)) return false;
    if (!meaningsOf(word, language, true)?.weekdays.size) return true;
    const actual = new Date(date).toLocaleString("en", { weekday: "long", timeZone: "UTC" });
    throw invalid(`${quoted(written)} names the wrong weekday: ${date} is a ${actual}`);
  });
}

/** Zones such as ET and PT are weekdays or fillers in some language, so capitals after a time are tried as a zone first. */
const ZONE_AT_END = /(?<=[\s(])(?:[A-Z]{2,4}|[A-Za-z]+(?:\/[\w-]+)+)(?=[)\]]?$)|(?<=\[)[\w/-]+(?=\]$)/;

export function readDate(written: string, conventions: Conventions): WrittenDate {
  const [, isoDate, isoTime] = ISO.exec(written) ?? [];
  if (isoDate && readInstant(isoDate)) return { date: isoDate, time: isoTime };
  if (/^\d{5}([.,]\d+)?$/.test(written)) {
    throw invalid(
      `${quoted(written)} is a number, not a date. If it is a spreadsheet's day count, format the column as dates`,
    );
  }
  if (written.length > 200) throw notADate(written);
  const text = withMarks(
    plainSigns(written.normalize())
      .replace(/[\u200e\u200f]/g, "")
      .replace(/\s+/g, " "),
  );
  const numeric = NUMERIC.exec(text);
  const afterDate = numeric ? text.slice(numeric.index + numeric[0].length) : "";
  // XML Schema writes an offset straight after a date.
  const ofDate = /^(Z|[+-]\d\d:\d\d)$/.test(afterDate) ? cutOffset(afterDate) : { rest: afterDate };
  const {
    time,
    offset = ofDate.offset,
    rest,
  } = cutTime(numeric ? `${text.slice(0, numeric.index)} ${ofDate.rest}` : text, written);
  const tokens = (part: string) => part.match(/\d+|[\p{L}\p{M}]+|[^\s.,;/()[\]'’@°–-]/gu) ?? [];
  const lastWord = time && !offset ? ZONE_AT_END.exec(rest) : null;
  const all = tokens(rest).filter((token) => !/^[ºª]$/.test(token));
  const numbers = all.filter((token) => /^\d/.test(token));
  const words = all.filter((token) => !/^\d/.test(token));
  if (numeric && numbers.length) throw notADate(written);

  const parts = numeric
    ? inOrder([numeric[1], numeric[3], numeric[4]] as Parts, written, conventions)
    : namedDate(numbers, words, written, conventions);
  const date = checkedDate(parts, written, conventions);
  const lastZone = lastWord && readZoneName(lastWord[0], date, conventions.timezone);
  const left = otherWords(lastZone ? words.slice(0, -tokens(lastWord[0]).length) : words, date, written, conventions);
  if (left.length === 0) return { date, time, offset, ...lastZone };
  if (left.some((word) => /^midnight$/i.test(word))) {
    throw invalid(`${quoted(written)} is ambiguous, as midnight both starts and ends a day: write 00:00 or 24:00`);
  }
  const named = offset || lastZone ? undefined : readZoneName(left.join(" "), date, conventions.timezone);
  if (named) return { date, time, ...named };
  throw invalid(`${quoted(written)} is not a date alone: ${quoted(left.join(" "))} is no weekday or known time zone`);
}
