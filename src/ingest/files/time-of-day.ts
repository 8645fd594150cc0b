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

/** These say "until" before a time. Before a date they might mean the day before, so there they are refused. */
const UNTIL =
  /(?<!\p{L})(?:by|before|until|till|no later than|avant|jusqu['’]à|bis(?: spätestens)?|tot|v[oó][oó]r|(?:hasta|a|antes de) las?|até(?: [àa]s)?|entro le(?: ore)?|do(?: godz(?:\.|iny))?|до) $/iu;
/** These languages write a.m. and p.m. in scripts of their own, so no other word can be taken for them. */
const HALF_LANGUAGES = ["el", "ja", "zh", "ko"];

let halves: [name: string, half: string][] | undefined;

/** Respells `下午5:00` and `5:00 μ.μ.` as `5:00 pm`. */
function withPlainHalf(text: string): string {
  if (!/[\p{Script=Greek}\p{Script=Han}\p{Script=Hangul}]/u.test(text)) return text;
  halves ??= HALF_LANGUAGES.flatMap((language) => {
    const format = new Intl.DateTimeFormat(language, { hour: "numeric", hour12: true, timeZone: "UTC" });
    const nameAt = (hour: number) =>
      format.formatToParts(Date.UTC(2001, 0, 1, hour)).find(({ type }) => type === "dayPeriod")?.value as string;
    return [9, 15].map((hour): [string, string] => [nameAt(hour), hour < 12 ? "am" : "pm"]);
  });
  const [name, half] = halves.find(([each]) => text.includes(each)) ?? [];
  // In Japan, 午前12時 is noon to some and midnight to others.
  if (!name || /午前 ?12/.test(text)) return text;
  return text
    .replace(name, " ")
    .replace(/\d\d?:\d\d(?::\d\d)?/, `$& ${half} `)
    .replace(/ +/g, " ");
}

/** Respells `ore 12`, `9 h 30 min 00 s` and `midi` with the usual marks. */
const withPlainTime = (text: string) =>
  withPlainHalf(text)
    .replace(/(?<=\b(?:klo|kl\.?|ore|godz\.?) \d\d?)$/i, ":00")
    .replace(/(\d\d?) h (\d\d) min (\d\d) s\b/, "$1:$2:$3")
    .replace(/\bmidi\b/i, "noon");

export const twoDigits = (value: string | number) => String(value).padStart(2, "0");

/** Takes an offset such as `Z`, `+0100` or `UTC+1` off the start of a text. */
export function cutOffset(text: string): { offset?: string; rest: string } {
  const [match, named, hours = named, minutes = "00"] = OFFSET.exec(text) ?? [];
  if (!match) return { rest: text };
  return { offset: hours ? `${hours[0]}${twoDigits(hours.slice(1))}:${minutes}` : "Z", rest: text.slice(match.length) };
}

/** Cuts a time of day and its offset out of a text. `written` is the whole value, for errors. */
export function cutTime(
  given: string,
  written: string,
): { time?: string; offset?: string; nextWord?: string; rest: string } {
  const text = withPlainTime(given);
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
  const after = text.slice(match.index + whole.length);
  const { offset, rest } = cutOffset(after);
  // Otherwise the second time of `09:00-12:00` or `9h-12h` would be an offset, as it is after seconds or in ISO 8601.
  const isSpan = offset && /^(?:-\d\d| -\d\d(?!\d))/.test(after) && !match[3] && !/^T/i.test(whole);
  if (isSpan && (offset.slice(1) > time || !/\d$/.test(whole) || /^[hu]/i.test(rest))) {
    throw invalid(`${quoted(written)} is not a date with one time. If it ends in an offset, write UTC before that`);
  }
  const before = text.slice(0, match.index).replace(UNTIL, "");
  return { time, offset, nextWord: /^[ (]*(\p{L}+)/u.exec(rest)?.[1], rest: `${before} ${rest}` };
}
