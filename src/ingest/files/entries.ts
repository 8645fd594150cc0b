import { invalid, messageOf } from "../../errors.ts";
import { isJsonObject } from "../../records/document.ts";
import type { Entry } from "../listing.ts";
import { problemOfValues } from "./document-values.ts";
import { MEMORY_BUDGET, TOO_LARGE } from "./memory.ts";
import { ColumnError } from "./row.ts";

export interface Conversion<From> {
  /** Empty when the document brings its own id. */
  keys: string[];
  readKey(from: From, key: string): string | undefined;
  translateKey?(key: string): string;
  toDocument(from: From): unknown;
}

function idOf<From>(from: From, { keys, readKey, translateKey }: Conversion<From>) {
  const parts = keys.map((key) => {
    const part = readKey(from, key);
    if (part === undefined) throw invalid(`${key}: is required`);
    return translateKey?.(part) ?? part;
  });
  return parts.length ? parts.join("/") : undefined;
}

/** The id is read first, so that a record that fails further on is still known to be listed. */
export function toEntries<From>(from: From, place: string, conversion: Conversion<From>): Entry[] {
  let id: string | undefined;
  try {
    id = idOf(from, conversion);
    const document = conversion.toDocument(from);
    if (document === null) return [];
    if (!isJsonObject(document) || document instanceof Promise) {
      throw invalid("the mapping must return a document, or null to leave the record out, and not a promise");
    }
    if (id === undefined) return [{ document, place }];
    if (document.id !== undefined && String(document.id).trim() !== id) {
      throw invalid("id: comes from the mapping's key, so the mapping must not give another");
    }
    return [{ document: { ...document, id }, place }];
  } catch (error) {
    if (error instanceof ColumnError) throw error;
    return [{ document: { id }, place, problem: messageOf(error) }];
  }
}

/** Validation makes an issue of each wrong value, which is hundreds of times the size of a short one. */
const MAX_VALUES = MEMORY_BUDGET / 750;

function hasTooManyValues(document: unknown): boolean {
  const pending = [document];
  for (let count = 0; pending.length > 0; ) {
    const next = pending.pop();
    if (typeof next !== "object" || next === null) continue;
    const values = Array.isArray(next) ? next : Object.values(next);
    count += values.length;
    if (count > MAX_VALUES) return true;
    for (const value of values) pending.push(value);
  }
  return false;
}

function checked(entry: Entry, isVerbatim: boolean): Entry {
  const problem = hasTooManyValues(entry.document)
    ? TOO_LARGE
    : (entry.problem ?? (isVerbatim ? undefined : problemOfValues(entry.document)));
  return problem ? { ...entry, problem } : entry;
}

export async function* inEntries<From>(
  batches: AsyncIterable<From[]> | Iterable<From[]>,
  convert: (from: From) => Entry[],
  isVerbatim = false,
): AsyncGenerator<Entry[]> {
  for await (const batch of batches) yield batch.flatMap(convert).map((entry) => checked(entry, isVerbatim));
}
