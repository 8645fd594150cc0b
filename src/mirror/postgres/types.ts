// How a document's values are kept in typed columns. The copy's database has none of Tidemark's functions.
import type { Json } from "../../records/document.ts";

interface ElementType {
  /** Whether a column of this type would give the value back as it is. */
  fits(value: Json): boolean;
  /** SQL for the value as a document spells it. Absent where `to_jsonb` does that, for arrays too. */
  spell?(value: string): string;
}

const matches = (pattern: RegExp) => (value: Json) => typeof value === "string" && pattern.test(value);

/** A document has a hash in the place of a very large value. */
const isSpelled = matches(/^(?!sha256:[0-9a-f]{64}$)/);
const isFloat = (value: Json) => typeof value === "number" || matches(/^(NaN|-?Infinity)$/)(value);
const isTime = matches(/^(\d{4,}-\d\d-\d\d|-?infinity$)/);
const asText = (value: string) => `CASE WHEN ${value} IS NOT NULL THEN format('%s', ${value}) END`;
const asTime = (value: string) => `CASE WHEN ${value} >= '0001-01-01' AND ${value} < '10000-01-01'
  THEN replace(to_char(${value}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), '000Z', 'Z') ELSE to_jsonb(${value}) #>> '{}' END`;

const SPELLED_AS_TEXT = `interval time timetz inet cidr macaddr macaddr8 money varbit xml tsvector tsquery pg_lsn
  point line lseg box path polygon circle int4range int8range numrange daterange tsrange tstzrange
  int4multirange int8multirange nummultirange datemultirange tsmultirange tstzmultirange`.split(/\s+/);

const TYPES = new Map<string, ElementType>([
  ["bool", { fits: (value) => typeof value === "boolean" }],
  ["int2", { fits: Number.isInteger }],
  ["int4", { fits: Number.isInteger }],
  ["float4", { fits: isFloat }],
  ["float8", { fits: isFloat }],
  ["text", { fits: matches(/^/) }],
  ["jsonb", { fits: () => true }],
  ["int8", { fits: matches(/^-?\d+$/), spell: asText }],
  ["numeric", { fits: matches(/^(-?\d+(\.\d+)?|NaN|-?Infinity)$/), spell: asText }],
  ["uuid", { fits: matches(/^[0-9a-f-]{36}$/), spell: asText }],
  ["bytea", { fits: matches(/^\\x/), spell: asText }],
  ["date", { fits: isTime, spell: (value) => value }],
  ["timestamp", { fits: isTime, spell: asTime }],
  ["timestamptz", { fits: isTime, spell: (value) => asTime(`(${value} AT TIME ZONE 'UTC')`) }],
  ...SPELLED_AS_TEXT.map((name): [string, ElementType] => [name, { fits: isSpelled, spell: asText }]),
]);

/** The settings under which values are read and spelled. */
export const SPELLING = `SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
  SET LOCAL bytea_output = 'hex'; SET LOCAL lc_monetary = 'C'; SET LOCAL extra_float_digits = 1`;

/** The copy's type for a column of the server's. It goes into SQL, so it is always one of the names above. */
export function copyTypeOf({ type, isArray }: { type: string; isArray: boolean }): string {
  // In a document, an array of JSON arrays looks like an array of two dimensions.
  if (type === "json" || type === "jsonb" || type === "array") return "jsonb";
  const element = type === "bit" ? "varbit" : TYPES.has(type) ? type : "text";
  return isArray ? `${element}[]` : element;
}

const elementOf = (type: string) => TYPES.get(type.replace("[]", "")) as ElementType;

export function fits(type: string, value: Json): boolean {
  const element = elementOf(type);
  if (!type.endsWith("[]")) return element.fits(value);
  if (!Array.isArray(value)) return false;
  // Most types have their elements as text in an array of several dimensions.
  const fitsItem = value.some(Array.isArray) && element.spell ? isSpelled : element.fits;
  return (value as unknown[]).flat(6).every((item) => item === null || fitsItem(item as Json));
}

/** SQL for a column's value in a document, as `jsonb`. */
export function spellingOf(type: string, column: string): string {
  const { spell } = elementOf(type);
  if (!spell) return `to_jsonb(${column})`;
  if (!type.endsWith("[]")) return `to_jsonb(${spell(column)})`;
  return `CASE WHEN array_ndims(${column}) > 1 THEN to_jsonb(format('%s', ${column})::text[]) WHEN ${column} IS NOT NULL
    THEN to_jsonb(ARRAY(SELECT ${spell("items.item")} FROM (SELECT unnest(${column}) AS item) items)) END`;
}
