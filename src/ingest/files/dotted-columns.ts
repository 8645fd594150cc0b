import { z } from "zod";
import { invalid, messageOf } from "../../errors.ts";
import { isJsonObject, type Json, type JsonObject } from "../../records/document.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { quoted } from "./conventions.ts";
import { columnKey } from "./header.ts";
import type { SheetRow } from "./row.ts";
import type { Table } from "./table.ts";
import type { Cell, Readers } from "./values.ts";

type Schema = z.core.JSONSchema.JSONSchema;
type Kind = "text" | "number" | "instant" | "deadline" | "deadlines" | "list" | "json";
type Field = { group?: string; name: string; kind: Kind };

const TEXTS = /^(titles|descriptions)[\s._-]+([a-z]{2,3}(?:[\s_-](?:[a-z]{2}|[a-z]{4}|\d{3}))*)$/;

const withoutNull = (schema: unknown): Schema => {
  const [first] = (schema as Schema).anyOf ?? [];
  return first ? withoutNull(first) : (schema as Schema);
};

function kindOf(name: string, { type, items }: Schema): Kind {
  const has = (wanted: string) => [type].flat().includes(wanted as never);
  if (name === "deadlines") return "deadlines";
  if (name.endsWith("_at")) return name === "closes_at" ? "deadline" : "instant";
  if (has("array")) return withoutNull(items).properties ? "json" : "list";
  return has("number") ? "number" : has("string") ? "text" : "json";
}

/** A subject's leaf fields by their dotted names, texts by language aside. */
function fieldsOf(subject: CatalogueSubject): Map<string, Field> {
  const fields = new Map<string, Field>();
  const collect = (parent: Schema, group?: string) => {
    for (const [name, nullable] of Object.entries(parent.properties ?? {})) {
      const schema = withoutNull(nullable);
      if (schema.properties) collect(schema, name);
      else if (!schema.propertyNames)
        fields.set(group ? `${group}.${name}` : name, { group, name, kind: kindOf(name, schema) });
    }
  };
  collect(z.toJSONSchema(subject.schema, { io: "input", unrepresentable: "any" }));
  return fields;
}

function fieldNamed(column: string, fields: Map<string, Field>): Field | undefined {
  const [, group, language] = TEXTS.exec(column.normalize("NFKC").toLowerCase()) ?? [];
  if (language) return { group, name: language.replace(/[\s_]/g, "-"), kind: "text" };
  return [...fields].find(([path]) => columnKey(path) === columnKey(column))?.[1];
}

const symbols = new Map<string, string | undefined>();

/** Reading an amount drops its currency sign, so the currency column has to say the same. */
function checkCurrency(column: string, amount: string | undefined, currency: Json | undefined) {
  const [sign] = /[$€£¥]/.exec(amount ?? "") ?? [];
  if (!sign) return;
  const code = String(currency).toUpperCase();
  if (/^[A-Z]{3}$/.test(code) && !symbols.has(code)) {
    const format = new Intl.NumberFormat("en", { style: "currency", currency: code, currencyDisplay: "narrowSymbol" });
    symbols.set(code, format.formatToParts(0).find((part) => part.type === "currency")?.value);
  }
  if (symbols.get(code) !== sign)
    throw invalid(`${column}: is in ${sign}, so its currency column must name that currency`);
}

/** Turns rows into documents by their dotted headers, such as `funding.amount_max`. */
export function dottedColumns(table: Table, subject: CatalogueSubject, values: Readers<Cell>, ignored: string[]) {
  const fields = fieldsOf(subject);
  const ignoredKeys = new Set(["id", ...ignored].map(columnKey));
  const wanted = table.columns.filter((column) => !ignoredKeys.has(columnKey(column)));
  const unknown = wanted.filter((column) => !fieldNamed(column, fields));
  if (unknown.length) {
    throw invalid(
      `${table.name} has columns that are not fields of a ${subject.name}: ${unknown.map(quoted).join(", ")}. ` +
        "Rename them, leave them out with --ignore-columns, or use --map. " +
        `The fields are titles.<language>, descriptions.<language>, ${[...fields.keys()].join(", ")}.`,
    );
  }
  const columns = wanted.map((column) => ({ column, ...(fieldNamed(column, fields) as Field) }));
  const amounts = columns.filter(({ kind }) => kind === "number");

  function deadlines(row: SheetRow, column: string) {
    const written = row.list(column);
    try {
      return written?.map(values.deadline);
    } catch (error) {
      throw invalid(`${column}: ${messageOf(error)}`);
    }
  }

  return (row: SheetRow): JsonObject => {
    const document: JsonObject = {};
    const holder = (group?: string) => {
      if (group && !isJsonObject(document[group])) document[group] = {};
      return group ? (document[group] as JsonObject) : document;
    };
    for (const { column, group, name, kind } of columns) {
      holder(group)[name] = (kind === "deadlines" ? deadlines(row, column) : row[kind](column)) as Json;
    }
    for (const { column, group } of amounts) checkCurrency(column, row.text(column), holder(group).currency);
    return document;
  };
}
