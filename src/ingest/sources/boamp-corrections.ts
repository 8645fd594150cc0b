// What a correction's French prose does to the deadline. Patterns match text in lower case and without accents.
import { Temporal } from "temporal-polyfill";
import type { Instant } from "../../records/time.ts";
import { calendarNames } from "../files/calendar-names.ts";
import { END_OF_DAY, instantIn } from "./values.ts";

export const PARIS = "Europe/Paris";

/** With both, the day is known and the hour is not. With neither, the deadline stays. */
interface Move {
  deadline?: Instant;
  /** The text that could not be read with certainty. */
  doubt?: string;
}

const DEADLINE =
  /(?:remise|reception|depot|transmission|envoi) +(?:[a-z]+ +)?(?:des |de l'|de la |d')(?:offre|pli|candidature|dossier|reponse)|limites? de reponse|\bdlr[ocp]\b/g;
/** These mean the deadline only in a text that names no other date. */
const ANY_LIMIT = /(?:date|heure)s? limites?|consultation (?:est |a ete )?(?:prolong|prorog)/g;
/** A deadline that another date is counted from. */
const AS_REFERENCE = /(?:avant|apres|compter de|partir de|suivant|precedant) +(?:[a-z']+ +){0,6}$/;
const OTHER_DATE =
  /visite|question|renseignement|ouverture|validite|execution|demarrage|livraison|notification|publication|parution|audition|negociation|retrait|echantillon|achevement|duree|reunion|jury/g;
const MOVES = /\breport|repouss|prolong|prorog|decal|avancee/;
const STAYS =
  /inchang|maintenu|\breste|demeure|\b(?:pas|aucune?|sans|ni) +(?:[a-z]+ +){0,2}(?:modifi|report|prolong|chang)/g;
/** As in "le reste est inchangé", which says nothing of the deadline. */
const ALL_ELSE = /\b(?:le reste|les autres|toute? autre|aucune? autre|pas d'autre)[^.;,\n]*/g;
const LIMIT_MOVES = new RegExp(`limites? +(?:est +|a ete +)?(?:donc +)?(?:${MOVES.source}|modifi)`);
const OLD = "au lieu d[eu](?: lire)?|initial|ancien|precedem|anterieur|et non|\\bdu +$";
const MARKER = new RegExp(`(${OLD})|${MOVES.source}|\\blire|modifi|nouvel|desormais|mise a jour`, "g");
const SENTENCE_END = /[.;!](?:\s|$)/;
const SOME_LOTS = /\blots? *(?:n\W*|no )?\d/;
const OTHER_ZONE = /heure (?:locale|d(?!e paris|e metropole|e france))|\b(?:utc|gmt)\b/;

const HOUR = String.raw`(?<hour>\d\d?) ?(?:h(?:eures?|rs?)?(?![a-z])|:) ?(?<minute>[0-5]\d)?|(?<noon>midi)`;
const DATE = new RegExp(
  String.raw`(?:\b(?<weekday>[a-z]+),? +)?(?<![\d/.-])(?<day>\d\d?)(?:er)?` +
    String.raw`(?:[/.-](?<month>\d\d?)(?:[/.-](?<year>\d{4}|\d\d))?| +(?<name>[a-z]+)\.?(?: +(?<longYear>\d{4}))?)(?![\d/])` +
    String.raw`(?:[\s,:(–-]*(?:(?:a|avant|jusqu'a|au plus tard|heure)[\s:]+)*(?:${HOUR}))?`,
  "dg",
);
/** A date without a year is the next such day, if that is this near. */
const MAX_DAYS_AHEAD = 183;

const fold = (text: string) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("’", "'");

/** Midnight is left out, since it may start or end its day. */
function timeOf({ hour, minute = "00", noon }: Record<string, string | undefined>): string | undefined {
  if (noon) return "12:00";
  return Number(hour) > 0 && Number(hour) < 24 ? `${hour?.padStart(2, "0")}:${minute}` : undefined;
}

/** Of `, à 16 h 30` or `à 12 heures`. */
export const hourIn = (prose = "") => timeOf(new RegExp(`\\ba (?:${HOUR})`).exec(fold(prose))?.groups ?? {});

interface Written {
  start: number;
  end: number;
  /** Undefined if it is no real day, has another weekday, or is before the correction was published. */
  day: string | undefined;
  time: string | undefined;
}

function dayOf(month: number, parts: Record<string, string | undefined>, published: string | undefined) {
  const written = parts.year ?? parts.longYear;
  const thisYear = Number(published?.slice(0, 4));
  const years = written ? [Number(written.padStart(4, "20"))] : [thisYear, thisYear + 1];
  const weekday = calendarNames("fr").weekdays.get(parts.weekday ?? "");
  for (const year of years.filter(Number.isFinite)) {
    const date = Temporal.PlainDate.from({ year, month, day: Number(parts.day) });
    const ahead = published ? date.since(published).days : 0;
    if (ahead < 0 || (!written && ahead > MAX_DAYS_AHEAD)) continue;
    if (date.day === Number(parts.day) && (weekday ?? date.dayOfWeek) === date.dayOfWeek) return String(date);
  }
  return undefined;
}

function datesIn(text: string, published: string | undefined): Written[] {
  const { months, weekdays } = calendarNames("fr");
  return [...text.matchAll(DATE)].flatMap(({ groups: parts = {}, indices, index, 0: whole }) => {
    const month = parts.name ? months.get(parts.name) : Number(parts.month);
    // `6.3` is a heading's number.
    const isDate = parts.name || parts.year || whole.includes("/");
    if (!month || month > 12 || !Number(parts.day) || !isDate) return [];
    const start = weekdays.has(parts.weekday ?? "") ? index : (indices?.groups?.day?.[0] as number);
    return { start, end: index + whole.length, day: dayOf(month, parts, published), time: timeOf(parts) };
  });
}

/** Where a text names the deadline or another date, in order. */
function topicsIn(text: string) {
  const found = (pattern: RegExp, isDeadline: boolean) =>
    [...text.matchAll(pattern)].map(({ index }) => ({ index, isDeadline }));
  const others = found(OTHER_DATE, false);
  const limits = [...found(DEADLINE, true), ...(others.length ? [] : found(ANY_LIMIT, true))];
  const own = limits.filter(({ index }) => !AS_REFERENCE.test(text.slice(Math.max(0, index - 80), index)));
  return [...own, ...others].sort((a, b) => a.index - b.index);
}

/** The dates that one text gives the deadline. None if it may move it without saying where to, and undefined if it stays. */
function newDeadlines(whole: string, published: string | undefined): Written[] | undefined {
  const isReassurance = (sentence: string) => {
    const rest = sentence.replace(STAYS, "");
    return rest !== sentence && !MOVES.test(rest) && !/\blire|nouvel/.test(rest);
  };
  const text = whole
    .replace(ALL_ELSE, "")
    .split(new RegExp(`(?<=${SENTENCE_END.source})`))
    .filter((sentence) => !isReassurance(sentence))
    .join("");
  const topics = topicsIn(text);
  const dates = datesIn(text, published);
  if (!topics.some(({ isDeadline }) => isDeadline)) {
    const namesALimit = text
      .split(SENTENCE_END)
      .some((sentence) => topicsIn(sentence).some(({ isDeadline }) => isDeadline));
    return namesALimit || LIMIT_MOVES.test(text) || (!topics.length && (dates.length || MOVES.test(text)))
      ? []
      : undefined;
  }
  if (SOME_LOTS.test(text)) return [];

  const marked: Written[] = [];
  const unmarked: Written[] = [];
  dates.forEach((date, position) => {
    const topic = topics.findLast(({ index }) => index < date.start);
    if (!topic?.isDeadline) return;
    const before = text
      .slice(dates[position - 1]?.end, date.start)
      .split(SENTENCE_END)
      .at(-1) as string;
    const after = text.slice(date.end, dates[position + 1]?.start).split(SENTENCE_END)[0] as string;
    const marker = [...before.matchAll(MARKER)].at(-1);
    const followsOld = /^ *au +$/.test(before);
    if (marker?.[1] || (!marker && MOVES.test(after))) return;
    if (marker || followsOld) marked.push(date);
    else if (!SENTENCE_END.test(text.slice(topic.index, date.start))) unmarked.push(date);
  });
  return [...marked, ...unmarked];
}

/**
 * Reads the texts of one correction, which was published on a day. The deadline moves only if they give it one new
 * date. `isOverseas` says that an hour may be local time.
 */
export function readMove(texts: string[], published: string | undefined, isOverseas: boolean): Move {
  const readings = texts.flatMap((text) => {
    const dates = newDeadlines(fold(text), published);
    return dates ? [{ text, dates }] : [];
  });
  if (!readings.length) return {};
  const doubt = readings.map(({ text }) => text).join(" ");
  const dates = readings.flatMap((reading) => reading.dates);
  const [day, ...otherDays] = new Set(dates.map((date) => date.day));
  const [time, ...otherTimes] = new Set(dates.flatMap((date) => date.time ?? []));
  if (!day || otherDays.length || otherTimes.length) return { doubt };
  const inParis = isOverseas ? /heure de (?:paris|metropole)/.test(fold(doubt)) : !OTHER_ZONE.test(fold(doubt));
  const isCertain = time && inParis && readings.every((reading) => reading.dates.length);
  return { deadline: instantIn(PARIS, day, time ?? END_OF_DAY), doubt: isCertain ? undefined : doubt };
}
