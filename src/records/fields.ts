import { z } from "zod";
import { isJsonObject, type Json, STATUSES } from "./document.ts";
import { INSTANT_HINT, readInstant } from "./time.ts";

export const MAX_RECORD_BYTES = 1_000_000;
const MAX_RECORD_DEPTH = 32;
export const MAX_KEY_LENGTH = 500;

/** Postgres stores neither NUL nor half a surrogate pair. */
export const cleanText = (text: string) => text.toWellFormed().replaceAll("\0", "").normalize("NFC").trim();

const isEmpty = (value: unknown) =>
  value === undefined ||
  value === null ||
  value === "" ||
  (typeof value === "object" && (Array.isArray(value) ? value : Object.keys(value)).length === 0);

type Compact<T> = { [K in keyof T]?: NonNullable<T[K]> };

function compact<T extends object>(fields: T, isAbsent: (value: unknown, name: string) => boolean = isEmpty) {
  const present: Record<string, unknown> = {};
  for (const name in fields) if (!isAbsent(fields[name], name)) present[name] = fields[name];
  return present as Compact<T>;
}

/** Keys are sorted, so that equal documents are spelt alike. */
const sortedEntries = <Value>(object: Record<string, Value>) =>
  Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1));

const sortedSet = (values: (string | null | undefined)[]) =>
  [...new Set(values)].filter((value): value is string => Boolean(value)).sort();

export const text = z.string().overwrite(cleanText);
export const number = z.number().nullish();
export const textSet = z.array(text.nullable()).transform(sortedSet).nullish();

const instantOrDate = (timeOfBareDate: string) =>
  z
    .string()
    .meta({ description: `ISO 8601 with a zone. A bare date means ${timeOfBareDate} UTC.` })
    .transform((given, context) => {
      const value = given.trim();
      if (value === "") return undefined;
      const read = readInstant(value.length === "2026-03-04".length ? `${value}T${timeOfBareDate}Z` : value);
      if (!read) context.addIssue(`must be ${INSTANT_HINT}; got ${JSON.stringify(value.slice(0, 60))}`);
      return read;
    })
    .nullish();

export const instant = instantOrDate("00:00:00");
const deadline = instantOrDate("23:59:59");

export const currency = text
  .regex(/^([A-Za-z]{3})?$/, "must be a three-letter currency code such as EUR")
  .overwrite((code) => code.toUpperCase());

/** A group of fields, in which null and empty mean absent. `keepEmpty` names a field where only null does. */
export const group = <Shape extends z.ZodRawShape>(shape: Shape, keepEmpty?: keyof Shape) =>
  z
    .strictObject(shape)
    .transform((fields) => compact(fields, (value, name) => (name === keepEmpty ? value == null : isEmpty(value))));

function cleanJson(value: unknown, depth: number): Json {
  if (depth > MAX_RECORD_DEPTH) throw new RangeError(`is nested more than ${MAX_RECORD_DEPTH} levels deep`);
  if (typeof value === "string") return cleanText(value);
  if (value === null || value === undefined) return null;
  if (typeof value === "boolean" || Number.isFinite(value)) return value as Json;
  if (value instanceof Date) return value.toJSON();
  if (Array.isArray(value)) return value.map((item) => cleanJson(item, depth + 1));
  if (!isJsonObject(value)) throw new RangeError(`holds ${String(value)}, which JSON cannot`);
  const present = sortedEntries(value).filter(([, item]) => item !== null && item !== undefined);
  return Object.fromEntries(present.map(([name, item]) => [cleanText(name), cleanJson(item, depth + 1)]));
}

export const anyJson = z
  .unknown()
  .transform((value, context) => {
    try {
      return cleanJson(value, 1);
    } catch (error) {
      context.addIssue((error as RangeError).message);
      return z.NEVER;
    }
  })
  .optional();

const texts = z
  .record(z.string().regex(/^[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*$/), text.nullish(), {
    error: (issue) => (issue.code === "invalid_key" ? "is not a language code such as en or nl-BE" : undefined),
  })
  .transform((byLanguage, context) => {
    const present: Record<string, string> = {};
    for (const [language, value] of sortedEntries(byLanguage)) {
      const code = language.toLowerCase();
      if (!value) continue;
      if (present[code] && present[code] !== value) context.addIssue(`has two different texts for ${code}`);
      present[code] = value;
    }
    return present;
  });

const status = z
  .string()
  .meta({ enum: [...STATUSES] })
  .transform((value) => value.trim().toLowerCase() || undefined)
  .pipe(z.enum(STATUSES, `must be one of ${STATUSES.join(", ")}`).optional());

/** The fields of every catalogue subject. */
export const catalogueFields = {
  id: z
    .union([text, z.int()], { error: (issue) => (issue.input == null ? "is required" : "must be text") })
    .meta({ description: "The source's own key, or `<source>:<key>`." }),
  titles: texts.refine((titles) => !isEmpty(titles), "needs a title in at least one language"),
  descriptions: texts.nullish(),
  status: status.nullish(),
  issuer: text.nullish(),
  regions: textSet,
  topics: textSet,
  url: text.nullish(),
  references: textSet.meta({ description: "Its official identifiers, such as a call's or a procedure's number." }),
  application_window: group({
    opens_at: instant,
    closes_at: deadline,
    deadlines: z.array(deadline).transform(sortedSet).nullish(),
    may_have_moved: z.boolean().nullish().meta({ description: "The deadline may be out of date." }),
  }).nullish(),
  extra: anyJson
    .refine((value) => isEmpty(value) || isJsonObject(value), 'must be an object, such as {"owner": "Ada"}')
    .meta({ type: ["object", "null"], description: "Fields of your own." }),
  provenance: group({
    first_seen_at: instant,
    last_checked_at: instant,
    content_hash: text.nullish(),
    fields: anyJson,
  }).nullish(),
};
