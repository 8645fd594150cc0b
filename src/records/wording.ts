// Values and differences in the words of a reader who is no developer. Pure, so that it runs in a browser too.
import { isCatalogueSubject, isJsonObject } from "./document.ts";

const LOCALE = "en-GB";

/** `date_passed` and `DATE_PASSED` as "Date passed". */
export const nameText = (name: string) =>
  name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");

/** Only a web address may become a link. */
export const webUrl = (url: string) =>
  URL.canParse(url) && /^https?:$/.test(new URL(url).protocol) ? new URL(url) : undefined;

export function moneyText(amount: number, currency?: string | null): string {
  // Rows written by SQL may hold any text as a currency, and Intl would throw.
  if (!currency || !/^[A-Z]{3}$/.test(currency)) return `${amount.toLocaleString(LOCALE)} ${currency ?? ""}`.trim();
  return amount.toLocaleString(LOCALE, {
    style: "currency",
    currency,
    trailingZeroDisplay: "stripIfInteger",
  } as object);
}

/** "Up to €5,000", "From €100", "€100 – €5,000", or one amount if both are equal. */
export function amountRangeText(min?: number | null, max?: number | null, currency?: string | null) {
  if (max == null) return min == null ? undefined : `From ${moneyText(min, currency)}`;
  if (min === max) return moneyText(max, currency);
  return min ? `${moneyText(min, currency)} – ${moneyText(max, currency)}` : `Up to ${moneyText(max, currency)}`;
}

/** 0.7 as "70%". */
export const shareText = (share: number) =>
  share.toLocaleString(LOCALE, { style: "percent", maximumFractionDigits: 2 });

/** Making a format costs far more than using one. */
const formats = new Map<string | undefined, Intl.DateTimeFormat>();

function clockIn(instant: string, timeZone: string | undefined) {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat(LOCALE, {
      day: "numeric",
      month: "long",
      year: "numeric",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hourCycle: "h23",
      timeZoneName: "short",
      timeZone,
    });
  formats.set(timeZone, format);
  const parts = Object.fromEntries(format.formatToParts(new Date(instant)).map(({ type, value }) => [type, value]));
  return {
    date: `${parts.day} ${parts.month} ${parts.year}`,
    time: `${parts.hour}:${parts.minute}:${parts.second}`,
    zone: parts.timeZoneName as string,
  };
}

/** "3 May 2027". Without a zone, here and below, that of the browser or the machine. */
export const dayText = (instant: string, timeZone?: string) => clockIn(instant, timeZone).date;

/** "3 May 2027, 17:00 CEST". */
export function timeText(instant: string, timeZone?: string, withSeconds = false): string {
  const { date, time, zone } = clockIn(instant, timeZone);
  return `${date}, ${withSeconds ? time : time.slice(0, 5)} ${zone}`;
}

/** A date without a time is stored as the first or last second of its day, in UTC unless its import named a zone. */
const zoneWhereItIs = (time: string, instant: string, timeZone?: string) =>
  [{ timeZone }, { timeZone: "UTC" }].find((zone) => clockIn(instant, zone.timeZone).time === time);

/** Set if a deadline is a whole day, in the reader's zone or in UTC: the zone in which that day ends. */
export const wholeDayOf = (deadline: string, timeZone?: string) => zoneWhereItIs("23:59:59", deadline, timeZone);

/** As `timeText`, but a whole day is "3 May 2027, end of day UTC", and not a time on 4 May in Brussels. */
export function deadlineText(instant: string, timeZone?: string): string {
  const wholeDay = wholeDayOf(instant, timeZone);
  if (!wholeDay) return timeText(instant, timeZone);
  const { date, zone } = clockIn(instant, wholeDay.timeZone);
  return `${date}, end of day ${zone}`;
}

/** As `timeText`, but the start of a day is only its date. */
export function openingText(instant: string, timeZone?: string): string {
  const wholeDay = zoneWhereItIs("00:00:00", instant, timeZone);
  return wholeDay ? dayText(instant, wholeDay.timeZone) : timeText(instant, timeZone);
}

const isInstant = (value: unknown): value is string =>
  typeof value === "string" && /^\d{4}-\d\d-\d\dT[\d:.]{12}Z$/.test(value) && !Number.isNaN(Date.parse(value));

/** Any part of a document. Numbers under 10,000 are not grouped, since they may be years. */
export function valueText(value: unknown, timeZone?: string): string {
  if (Array.isArray(value)) return value.map((item) => valueText(item, timeZone)).join(", ");
  if (isInstant(value)) return timeText(value, timeZone);
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value === "number")
    return value.toLocaleString(LOCALE, { maximumFractionDigits: 20, useGrouping: Math.abs(value) >= 10_000 });
  if (!isJsonObject(value)) return String(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${valueText(part, timeZone)}`)
    .join("; ");
}

const OPERATORS = new Map([
  ["eq", "is"],
  ["neq", "is not"],
  ["lt", "is under"],
  ["lte", "is at most"],
  ["gt", "is over"],
  ["gte", "is at least"],
  ["in", "is one of"],
  ["not_in", "is none of"],
]);

interface Rule {
  id?: string;
  field?: string | null;
  operator?: string | null;
  value?: unknown;
  text?: string | null;
}

const conditionText = ({ id, field, operator, value }: Rule) =>
  [
    nameText((field ?? id ?? "").replaceAll(".", " ")),
    operator && (OPERATORS.get(operator) ?? operator),
    value != null && valueText(value),
  ]
    .filter(Boolean)
    .join(" ");

/** A rule of eligibility in its own words, or else as "Company staff is at most 50". */
export const ruleText = (rule: Rule) => rule.text ?? conditionText(rule);

const REMOVALS: Record<string, string> = {
  deleted: "Withdrawn, or no longer listed by its source",
  duplicate: "A duplicate of another record",
  source_disabled: "Its source is no longer served",
  erased: "Erased",
  left_filter: "No longer matches",
};

/** Why a record was removed, from `deleted` or `DELETED`. */
export const removalText = (reason: string) => REMOVALS[reason.toLowerCase()] ?? nameText(reason);

export interface WordingOptions {
  /** A tracked table's columns keep their names. A subsidy or notice is assumed if this is left out. */
  subject?: string;
  /** An IANA name. */
  timeZone?: string;
  /** The record's currency after the changes. Amounts need it when the currency itself did not change. */
  currency?: string | null;
}

type Spell = (value: unknown, options: WordingOptions) => string;

const plain: Spell = (value, { timeZone }) => valueText(value, timeZone);

/** Rows written by SQL may hold a value of another type than the field's. */
const only =
  <Value>(is: (value: unknown) => value is Value, spell: (value: Value, options: WordingOptions) => string): Spell =>
  (value, options) =>
    is(value) ? spell(value, options) : plain(value, options);

const isNumber = (value: unknown) => typeof value === "number";
const money = only(isNumber, (amount, { currency }) => moneyText(amount, currency));
const name = only((value) => typeof value === "string", nameText);
const opening = only(isInstant, (instant, { timeZone }) => openingText(instant, timeZone));
const deadline = only(isInstant, (instant, { timeZone }) => deadlineText(instant, timeZone));
const deadlines = only(Array.isArray, (all, options) => all.map((each) => deadline(each, options)).join("; "));
const rule = only(isJsonObject, (value) => ruleText(value as Rule));

/** Most important first. */
const FIELDS = new Map<string, [label: string, spell?: Spell]>([
  ["status", ["Status", name]],
  ["application_window.closes_at", ["Deadline", deadline]],
  ["application_window.deadlines", ["All deadlines", deadlines]],
  ["application_window.may_have_moved", ["Deadline may have moved"]],
  ["application_window.opens_at", ["Opens", opening]],
  ["application_window", ["Dates"]],
  ["funding.amount_max", ["Maximum amount", money]],
  ["funding.amount_min", ["Minimum amount", money]],
  ["funding.budget_total", ["Total budget", money]],
  ["funding.rate_max", ["Share of costs", only(isNumber, shareText)]],
  ["funding.currency", ["Currency"]],
  ["estimated_value.amount", ["Estimated value", money]],
  ["estimated_value.currency", ["Currency"]],
  ["eligibility", ["Who can apply", rule]],
  ["titles", ["Title"]],
  ["issuer", ["Issuer"]],
  ["instrument_type", ["Instrument", name]],
  ["notice_type", ["Type", name]],
  ["contract_nature", ["Contract", name]],
  ["published_at", ["Published", opening]],
  ["regions", ["Regions"]],
  ["topics", ["Topics"]],
  ["descriptions", ["Description"]],
  ["url", ["Web page"]],
  ["references", ["References"]],
  ["related_ids", ["Related notices"]],
]);
const ORDER = [...FIELDS.keys()];

const languages = new Intl.DisplayNames(LOCALE, { type: "language" });

function languageText(code: string): string {
  try {
    return languages.of(code) ?? code;
  } catch {
    return code;
  }
}

function describeField(field: string, subject = "subsidy"): { label: string; spell: Spell; rank: number } {
  if (!isCatalogueSubject(subject)) return { label: field, spell: plain, rank: 0 };
  const [top = "", ...rest] = field.split(".");
  const key = FIELDS.has(field) ? field : top;
  const [label, spell = plain] = FIELDS.get(key) ?? [];
  if (!label) {
    const path = top === "extra" && rest.length ? rest : [top, ...rest];
    const words = path.join(" ").replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
    return { label: nameText(words), spell, rank: ORDER.length };
  }
  const language = (top === "titles" || top === "descriptions") && rest[0];
  return { label: language ? `${label} (${languageText(language)})` : label, spell, rank: ORDER.indexOf(key) };
}

/** "Deadline" for `application_window.closes_at`. */
export const fieldLabel = (field: string, subject?: string) => describeField(field, subject).label;

/** As `diff` gives it, or as the API does. */
interface Difference {
  field: string;
  before?: unknown;
  after?: unknown;
  omitted?: readonly string[] | null;
}

export interface WordedChange {
  field: string;
  label: string;
  before: string;
  after: string;
  /** The sides whose text is no value, but "none" or "too large to show". */
  absent: ("before" | "after")[];
}

/** For values that differ and read the same, such as two times within a minute, or two rules with one text. */
function exactText(value: unknown, timeZone?: string): string {
  if (isInstant(value)) return timeText(value, timeZone, true);
  if (isJsonObject(value) && value.text && value.field) return `${value.text} (${conditionText(value as Rule)})`;
  return valueText(value, timeZone);
}

function wordChange(change: Difference, before: WordingOptions, after: WordingOptions): WordedChange {
  const { label, spell } = describeField(change.field, after.subject);
  const absent = (["before", "after"] as const).filter((side) => change[side] == null);
  const text = (side: "before" | "after", spelling: Spell, options: WordingOptions) => {
    if (!absent.includes(side)) return spelling(change[side], options);
    return change.omitted?.some((omitted) => omitted.toLowerCase() === side) ? "too large to show" : "none";
  };
  let texts = { before: "", after: "" };
  const spellings: Spell[] = [spell, (value) => exactText(value, after.timeZone), (value) => JSON.stringify(value)];
  for (const spelling of spellings) {
    texts = { before: text("before", spelling, before), after: text("after", spelling, after) };
    if (texts.before !== texts.after) break;
  }
  return { field: change.field, label, ...texts, absent };
}

const CURRENCY_FIELDS = ["funding.currency", "estimated_value.currency"];

/** The differences between two versions of a record, most important first. Long texts are left whole. */
export function wordChanges(changes: readonly Difference[], options: WordingOptions = {}): WordedChange[] {
  const currency = changes.find(({ field }) => CURRENCY_FIELDS.includes(field));
  const on = (side: "before" | "after") =>
    currency ? { ...options, currency: currency[side] as string | null } : options;
  const rank = ({ field }: Difference) => describeField(field, options.subject).rank;
  return changes.toSorted((a, b) => rank(a) - rank(b)).map((change) => wordChange(change, on("before"), on("after")));
}
