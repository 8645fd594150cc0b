import type { HeldRecord } from "../../client/index.ts";
import { isCatalogueSubject, isJsonObject, type Json, type JsonObject } from "../../records/document.ts";
import { type Column, idColumnOf, REST_COLUMN } from "./columns.ts";
import { fits } from "./types.ts";

/** What a row's typed columns do not say of its document. */
type Rest = {
  /** Fields that have no column, or that theirs cannot hold. */
  fields?: JsonObject;
  /** Of a tracked row: columns that its document lacks, as after an erasure, and that are otherwise null in it. */
  absent?: string[];
};

/** With no prototype, since a column may be named `__proto__` or `constructor`. */
const copyOf = (object?: JsonObject): JsonObject => Object.assign(Object.create(null), object);

/** A record as its row's values, by column. */
export function toRow(subject: string, columns: Column[], { id, document }: HeldRecord): JsonObject {
  const isCatalogue = isCatalogueSubject(subject);
  const row = copyOf({ [idColumnOf(subject)]: id });
  const fields = copyOf(document);
  const absent: string[] = [];
  if (isCatalogue) delete fields.id;
  for (const { name, type, group } of columns) {
    const holder = group ? fields[group] : fields;
    const value = isJsonObject(holder) ? holder[name] : undefined;
    if (value === undefined && !isCatalogue) absent.push(name);
    if (value === undefined || (value === null ? isCatalogue : !fits(type, value))) continue;
    row[name] = value;
    if (!group) delete fields[name];
    else {
      const { [name]: _taken, ...others } = holder as JsonObject;
      if (Object.keys(others).length) fields[group] = others;
      else delete fields[group];
    }
  }
  const rest: Rest = { ...(Object.keys(fields).length && { fields }), ...(absent.length && { absent }) };
  if (Object.keys(rest).length) row[REST_COLUMN] = rest;
  return row;
}

/** The record that a row holds. A typed value counts before the rest, so that no edit of a column goes unseen. */
export function toRecord(subject: string, columns: Column[], [id, rest, ...values]: Json[]): HeldRecord {
  const isCatalogue = isCatalogueSubject(subject);
  const { fields, absent = [] } = (rest ?? {}) as Rest;
  const document = copyOf(isCatalogue ? { ...fields, id } : fields);
  for (const [index, { name, group }] of columns.entries()) {
    const value = values[index] as Json;
    if (value === null && (isCatalogue || name in document || absent.includes(name))) continue;
    if (group) document[group] = { ...(document[group] as JsonObject), [name]: value };
    else document[name] = value;
  }
  return { id: id as string, document };
}
