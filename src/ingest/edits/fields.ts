// A document as the fields that can be edited one by one.
import { sameJson } from "../../records/diff.ts";
import { isJsonObject, type Json, type JsonObject } from "../../records/document.ts";

/** By name: a top-level value, a member of a group, or a rule. `status` is the declared one. */
export type Fields = Map<string, Json>;

/** `closes_at` follows from `deadlines` where there are any, so the two are one field, which holds a list or a time. */
export const CLOSES_AT = "application_window.closes_at";
export const DEADLINES = "application_window.deadlines";
export const RULES = "eligibility.rules";

export const isRule = (field: string) => field.startsWith(`${RULES}[`);

/** The top-level field, and the member of it if one is named. */
export function splitField(field: string): [group: string, member?: string] {
  const dot = field.indexOf(".");
  return dot < 0 ? [field] : [field.slice(0, dot), field.slice(dot + 1)];
}

/** Whether a field is the one that is named, or lies within it. */
export const covers = (name: string, field: string) =>
  field === name || (name === RULES ? isRule(field) : name === splitField(field)[0]);

/** The id and the provenance are no fields: they are always the source's. */
export function fieldsOf({ id: _id, provenance: _provenance, ...document }: JsonObject): Fields {
  const fields: Fields = new Map();
  for (const [name, value] of Object.entries(document)) {
    if (isJsonObject(value)) {
      for (const [member, item] of Object.entries(value)) if (item != null) fields.set(`${name}.${member}`, item);
    } else if (value != null) fields.set(name, value);
  }
  for (const rule of (fields.get(RULES) ?? []) as JsonObject[]) fields.set(`${RULES}[${rule.id}]`, rule);
  if (fields.has(DEADLINES)) put(fields, CLOSES_AT, fields.get(DEADLINES));
  fields.delete(RULES);
  fields.delete(DEADLINES);
  return fields;
}

/** The name that a field has in a document, where it holds this value. */
export const nameOf = (field: string, value: Json | undefined) =>
  field === CLOSES_AT && Array.isArray(value) ? DEADLINES : field;

export function documentOf(fields: Fields): JsonObject {
  const document: JsonObject = {};
  const rules = [...fields].flatMap(([field, rule]) => (isRule(field) ? [rule] : []));
  for (const [field, value] of fields) {
    const [group, member] = splitField(isRule(field) ? RULES : nameOf(field, value));
    if (member === undefined) document[group] = value;
    else {
      // With no prototype, as a member of `extra` may have any name.
      document[group] ??= Object.create(null);
      (document[group] as JsonObject)[member] = isRule(field) ? rules : value;
    }
  }
  return document;
}

export function put(fields: Fields, field: string, value: Json | undefined): void {
  if (value === undefined) fields.delete(field);
  else fields.set(field, value);
}

export const namesIn = (...all: Fields[]) => [...new Set(all.flatMap((fields) => [...fields.keys()]))].sort();

const withoutProvenance = (rule: Json | undefined) => rule && { ...(rule as JsonObject), provenance: null };

export const sameRule = (a: Json | undefined, b: Json | undefined) =>
  sameJson(withoutProvenance(a), withoutProvenance(b));

/** Whether two values of a field say the same. A missing status says what the dates in `context` make of it by `at`. */
export function sameValue(field: string, a: Json | undefined, b: Json | undefined, context: Fields, at: string) {
  if (isRule(field)) return sameRule(a, b);
  if (field !== "status" || (a === undefined) === (b === undefined)) return sameJson(a, b);
  const opensAt = context.get("application_window.opens_at") as string | undefined;
  return (a ?? b) === "announced" ? !!opensAt : (a ?? b) === "open" && (!opensAt || opensAt <= at);
}
