// A tracked row can hold more than a process can parse, so these read its document a few values at a time.
import { createHash, type Hash } from "node:crypto";
import { onlyRow, type Reader } from "../db/sql.ts";
import { boundChanges, escapedSlices, SIDES } from "../records/bounded-changes.ts";
import { canonicalJson } from "../records/content.ts";
import { diff, type FieldChange } from "../records/diff.ts";
import type { Json, JsonObject } from "../records/document.ts";
import { type Version, type VersionKey, versionSql } from "./version.ts";

/** Of the values that one statement loads, by `weightSql`. A heavier value is loaded alone. */
const MAX_GROUP_WEIGHT = 8_000_000;
/** Of an array or object that is parsed whole: the bytes of its text, and 32 more for each value in it. */
const MAX_PARSED_BYTES = 16_000_000;

// A string travels without escapes, so it takes no more room than in the database.
const weightSql = (value: string) =>
  `100 + coalesce(pg_column_size(${value})::bigint * CASE jsonb_typeof(${value}) WHEN 'string' THEN 1 ELSE 4 END, 0)`;

// OFFSET 0 has Postgres decompress the document once, and not for each of its members.
const parentSql = (version: string, path: string) =>
  `(SELECT document #> ${path} AS value FROM ${versionSql("$1", version)} v OFFSET 0)`;

const MEMBERS = `
  SELECT CASE WHEN bool_and(name IS NOT NULL) THEN json_agg(name) END AS names, json_agg(${weightSql("member")}) AS weights
  FROM ${parentSql("$2", "$3::text[]")} parent, LATERAL (
    SELECT * FROM jsonb_each(CASE jsonb_typeof(parent.value) WHEN 'object' THEN parent.value END)
    UNION ALL SELECT NULL, * FROM jsonb_array_elements(CASE jsonb_typeof(parent.value) WHEN 'array' THEN parent.value END)
  ) members (name, member)`;

const DIFFERING_FIELDS = `
  SELECT key AS name, ${weightSql("earlier.value")} + ${weightSql("later.value")} AS weight
  FROM (SELECT field.* FROM ${versionSql("$1", "$2")} v, jsonb_each(document) field) earlier
  FULL JOIN (SELECT field.* FROM ${versionSql("$1", "$3")} v, jsonb_each(document) field) later USING (key)
  WHERE coalesce(earlier.value, 'null') <> coalesce(later.value, 'null')`;

const VALUES = `
  SELECT is_string AS "isString", CASE WHEN is_string THEN text WHEN octet_length(text) > ${MAX_PARSED_BYTES} THEN NULL
    WHEN octet_length(text) + 32 * (octet_length(text) - octet_length(replace(replace(replace(text, ', ', ' '), '[', ''), '{', '')))
      <= ${MAX_PARSED_BYTES} THEN text END AS text
  FROM ${parentSql("$2", "$3::text[]")} parent, unnest($4::text[]) WITH ORDINALITY wanted (name, place),
    LATERAL (SELECT parent.value #> ARRAY[name] AS member OFFSET 0) found,
    LATERAL (SELECT jsonb_typeof(member) = 'string' AS is_string, coalesce(member #>> '{}', 'null') AS text OFFSET 0) spelt
  ORDER BY place`;

/** The members of the array or object at a path. One that is absent is null, and one too large to parse undefined. */
async function loadValues(db: Reader, { recordId, version }: VersionKey, path: string[], names: string[]) {
  const rows = await db.query<{ isString: boolean; text: string | null }>(VALUES, [recordId, version, path, names]);
  return rows.map(({ isString, text }): Json | undefined =>
    text === null ? undefined : isString ? text : JSON.parse(text),
  );
}

function* inGroups(members: Iterable<[name: string, weight: number]>): Generator<string[]> {
  let group: string[] = [];
  let total = 0;
  for (const [name, weight] of members) {
    if (group.length && total + weight > MAX_GROUP_WEIGHT) {
      yield group;
      [group, total] = [[], 0];
    }
    group.push(name);
    total += weight;
  }
  if (group.length) yield group;
}

/** An array's members by index, or an object's by the UTF-16 code units of their names, as RFC 8785 asks. */
function* inOrder(names: string[] | null, weights: number[]): Generator<[name: string, weight: number]> {
  const byName = (a: number, b: number) => ((names?.[a] as string) < (names?.[b] as string) ? -1 : 1);
  for (const index of names ? [...names.keys()].sort(byName) : weights.keys()) {
    yield [names?.[index] ?? String(index), weights[index] as number];
  }
}

function hashValue(hash: Hash, value: Json): void {
  if (typeof value !== "string") return void hash.update(canonicalJson(value));
  hash.update('"');
  for (const slice of escapedSlices(value)) hash.update(slice);
  hash.update('"');
}

async function hashMembers(db: Reader, key: VersionKey, path: string[], hash: Hash): Promise<void> {
  const { names, weights } = await onlyRow(
    db.query<{ names: string[] | null; weights: number[] | null }>(MEMBERS, [key.recordId, key.version, path]),
  );
  // Only the document itself can be empty, and it is an object.
  const isObject = names !== null || weights === null;
  hash.update(isObject ? "{" : "[");
  let separator = "";
  for (const group of inGroups(inOrder(names, weights ?? []))) {
    const values = await loadValues(db, key, path, group);
    for (const [index, name] of group.entries()) {
      hash.update(isObject ? `${separator}${canonicalJson(name)}:` : separator);
      separator = ",";
      const value = values[index];
      if (value === undefined) await hashMembers(db, key, [...path, name], hash);
      else hashValue(hash, value);
    }
  }
  hash.update(isObject ? "}" : "]");
}

/** The `contentHash` of a tracked row's version. */
export async function hashLargeDocument(db: Reader, key: VersionKey): Promise<string> {
  const hash = createHash("sha256");
  await hashMembers(db, key, [], hash);
  return hash.digest("hex");
}

/** A field is undefined on a side where it was too large to parse. */
function diffLoaded(subject: string, before: JsonObject, after: JsonObject): FieldChange[] {
  const unparsed: FieldChange[] = [];
  for (const field of Object.keys(after)) {
    const sides = { before: before[field], after: after[field] };
    const omitted = SIDES.filter((side) => sides[side] === undefined);
    if (!omitted.length) continue;
    unparsed.push({ field, before: sides.before ?? null, after: sides.after ?? null, omitted });
    before[field] = after[field] = null;
  }
  return diff(subject, before, after).concat(unparsed);
}

/** The bounded changes between two versions of a tracked row. A value that is too large to parse is omitted. */
export async function diffLargeDocument(
  db: Reader,
  subject: string,
  key: VersionKey,
  from = key.version - 1,
): Promise<FieldChange[]> {
  const { recordId, version } = key;
  const fields = await db.query<{ name: string; weight: number }>(DIFFERING_FIELDS, [recordId, from, version]);
  const [names, weights] = [fields.map(({ name }) => name), fields.map(({ weight }) => weight)];
  let changes: FieldChange[] = [];
  for (const group of inGroups(inOrder(names, weights))) {
    const before = await loadValues(db, { recordId, version: from }, [], group);
    const after = await loadValues(db, key, [], group);
    const fieldsOf = (values: typeof before) => Object.fromEntries(group.map((name, index) => [name, values[index]]));
    changes = boundChanges(changes.concat(diffLoaded(subject, fieldsOf(before), fieldsOf(after))));
  }
  return changes;
}

const TEXT = `SELECT CASE WHEN octet_length(text) <= $3::bigint THEN text END AS text
  FROM (SELECT document::text AS text FROM ${versionSql("$1", "$2")} v OFFSET 0) whole`;

/** A document as JSON. Null if that takes more bytes than there is room for. */
export async function loadLargeDocument(db: Reader, { recordId, storedVersion }: Version, room: number) {
  return (await onlyRow(db.query<{ text: string | null }>(TEXT, [recordId, storedVersion, room]))).text;
}
