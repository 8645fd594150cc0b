// The fields of a document that a column can fill, and the names that they go by.
import { z } from "zod";
import { invalid } from "../../errors.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { quoted } from "./conventions.ts";
import { columnKey } from "./header.ts";

type Schema = z.core.JSONSchema.JSONSchema;

export type Kind =
  | ("text" | "prose" | "url" | "status" | "currency" | "boolean" | "number" | "amount")
  | ("instant" | "deadline" | "deadlines" | "list" | "json" | "any");

export type Field = { group?: string; name: string; kind: Kind };

const KINDS: Record<string, Kind> = {
  url: "url",
  status: "status",
  currency: "currency",
  issuer: "prose",
  closes_at: "deadline",
  deadlines: "deadlines",
  rate_max: "number",
};

const TEXTS =
  /^(title|description)s(?:\.([a-z]{2,3}(?:-[a-z\d]{1,8})*)|[\s._-]+([a-z]{2,3}(?:[\s_-](?:[a-z]{2}|[a-z]{4}|\d{3}))*))$/;
const VERBATIM = /\s*\(verbatim\)$/i;

const withoutNull = (schema: unknown): Schema => {
  const [first] = (schema as Schema).anyOf ?? [];
  return first ? withoutNull(first) : (schema as Schema);
};

function kindOf(name: string, { type, items }: Schema): Kind {
  const has = (wanted: string) => [type].flat().includes(wanted as never);
  if (KINDS[name]) return KINDS[name];
  if (name.endsWith("_at")) return "instant";
  if (has("array")) return withoutNull(items).properties ? "json" : "list";
  return has("number") ? "amount" : has("boolean") ? "boolean" : has("string") ? "text" : "json";
}

export const pathOf = ({ group, name }: Field) => (group ? `${group}.${name}` : name);

const bySubject = new Map<CatalogueSubject, Map<string, Field>>();

/** A subject's leaf fields by their dotted names, texts by language aside. */
export function fieldsOf(subject: CatalogueSubject): Map<string, Field> {
  const fields = bySubject.get(subject) ?? new Map<string, Field>();
  const collect = (parent: Schema, group?: string) => {
    for (const [name, nullable] of Object.entries(parent.properties ?? {})) {
      const schema = withoutNull(nullable);
      const field = { group, name, kind: kindOf(name, schema) };
      if (schema.properties) collect(schema, name);
      else if (!schema.propertyNames) fields.set(pathOf(field), field);
    }
  };
  if (fields.size === 0) collect(z.toJSONSchema(subject.schema, { io: "input", unrepresentable: "any" }));
  bySubject.set(subject, fields);
  return fields;
}

export const fieldList = (subject: CatalogueSubject) =>
  `The fields are titles.<language>, descriptions.<language>, ${[...fieldsOf(subject).keys()].join(", ")}, extra.<name>.`;

/** The field that a header such as `funding.amount_max` or `Titles EN` names. */
export function fieldOfHeader(header: string, subject: CatalogueSubject): Field | undefined {
  if (VERBATIM.test(header)) {
    const field = fieldOfHeader(header.replace(VERBATIM, ""), subject);
    return field?.kind === "prose" ? { ...field, kind: "text" } : field;
  }
  const [, texts, dotted, language = dotted] = TEXTS.exec(header.normalize("NFKC").toLowerCase()) ?? [];
  if (language) return { group: `${texts}s`, name: language.replace(/[\s_]/g, "-"), kind: "prose" };
  const [, own] = /^extra\.(.+)$/is.exec(header) ?? [];
  if (own && own !== "__proto__") return { group: "extra", name: own, kind: "any" };
  return [...fieldsOf(subject)].find(([path]) => columnKey(path) === columnKey(header))?.[1];
}

/** An option may also leave out the group, as in `closes_at`, and the language where `--language` gives it. */
export function fieldOfOption(name: string, subject: CatalogueSubject, language: string | undefined): Field {
  const [, texts, code = language] = /^(title|description)s?(?:\.(.+))?$/i.exec(name) ?? [];
  if (texts && !code) throw invalid(`${quoted(name)} needs its language, such as ${texts.toLowerCase()}s.en.`);
  const field =
    fieldOfHeader(texts ? `${texts}s.${code}` : name, subject) ??
    [...fieldsOf(subject).values()].find((each) => columnKey(each.name) === columnKey(name));
  if (field) return field;
  const advice = subject.name === "subsidy" ? " For a tender, add --subject notice." : "";
  throw invalid(`${quoted(name)} is not a field of a ${subject.name}.${advice} ${fieldList(subject)}`);
}
