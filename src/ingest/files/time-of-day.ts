import { invalid } from "../../errors.ts";
import { quoted } from "./conventions.ts";

const HALF = "[ap](?:\\. ?)?m(?!\\p{L})\\.?|noon|midday";
/** Needs minutes, or a word after the hour. `17.00` is a time only once the date is cut out. */
const TIME = new RegExp(
  `(?<![\\d:.+])(?:T(?=\\d))?(\\d\\d?)(?:(?:[:.u]| ?h ?)(\\d\\d)(?:[:.](\\d\\d(?:[.,]\\d+)?))?(?!\\d)| ?(?:h|u|uur|uhr)(?!\\p{L})|(?= ?(?:${HALF})))` +
    `(?: ?(${HALF}))?|\\b(?:noon|midday)\\b`,
  "iu",
);
/** A name in brackets after an offset only repeats it. */
const OFFSET =
  /^ ?(?:\(?(?:UTC|GMT) ?([+-]\d\d?)|([+-]\d\d))(?::?(\d\d))?\)?(?![\d:])(?: ?[([][^)\]]*[)\]]| [A-Z]{3,4}$)?|^ ?\(?(?:Z|UTC|GMT)\b\)?/i;

export const twoDigits = (value: string | number) => String(value).padStart(2, "0");

/** Takes an offset such as `Z`, `+0100` or `UTC+1` off the start of a text. */
export function cutOffset(text: string): { offset?: string; rest: string } {
  const [match, named, hours = named, minutes = "00"] = OFFSET.exec(text) ?? [];
  if (!match) return { rest: text };
  return { offset: hours ? `${hours[0]}${twoDigits(hours.slice(1))}:${minutes}` : "Z", rest: text.slice(match.length) };
}

/** Cuts a time of day and its offset out of a text. `written` is the whole value, for errors. */
export function cutTime(
  text: string,
  written: string,
): { time?: string; offset?: string; nextWord?: string; rest: string } {
  const match = TIME.exec(text);
  if (!match) return { rest: text };
  const [whole, hours = "12", minute = "00", second = "00", halfAfter = ""] = match;
  // Hungarian puts its a.m. first, and that word is filler in Spanish.
  const half = / de\. $/.test(text.slice(0, match.index)) ? "am" : halfAfter;
  const isNoon = /^[nm]/i.test(half);
  const hour = half && !isNoon ? (Number(hours) % 12) + (/^p/i.test(half) ? 12 : 0) : Number(hours);
  const time = `${twoDigits(hour)}:${minute}:${second.replace(",", ".")}`.replace(/^(24:00:00)\.0+$/, "$1");
  const isWrongHalf = isNoon ? !time.startsWith("12:00") : half && Number(hours) > 12 && !/^p/i.test(half);
  if (
    time > "24:00:00" ||
    Number(hours) > 24 ||
    (half && hours === "24") ||
    isWrongHalf ||
    minute > "59" ||
    second >= "60"
  ) {
    throw invalid(`${quoted(written)} is not a real time of day`);
  }
  const { offset, rest } = cutOffset(text.slice(match.index + whole.length));
  // Otherwise the second time of `09:00-12:00` would be an offset, as it is after seconds or in ISO 8601.
  const isSpan = /^ ?-\d\d:/.test(text.slice(match.index + whole.length)) && !match[3] && !/^T/i.test(whole);
  if (isSpan && (offset as string).slice(1) > time) {
    throw invalid(`${quoted(written)} is not a date with one time. If it ends in an offset, write UTC before that`);
  }
  return { time, offset, nextWord: /^[ (]*(\p{L}+)/u.exec(rest)?.[1], rest: `${text.slice(0, match.index)} ${rest}` };
}
