import { LIMITS } from "../access/limits.ts";
import { responseTooLarge } from "../graphql/budget.ts";
import { MAX_PAGE_BYTES } from "../paging/page-size.ts";
import { JsonText } from "../records/json-text.ts";
import type { Call } from "./operation.ts";

/** The room that is left after a value's JSON, leaving escapes aside. It stops counting once there is none. */
function roomAfter(value: unknown, room: number, sizeOf?: (document: JsonText) => number): number {
  if (typeof value === "string") return room - value.length - 3;
  if (typeof value !== "object" || value === null) return room - 5;
  if (sizeOf && value instanceof JsonText) return room - sizeOf(value);
  let left = room - 3;
  if (Array.isArray(value))
    for (let index = 0; index < value.length && left >= 0; index++) left = roomAfter(value[index], left, sizeOf);
  else for (const name in value) if (left >= 0) left = roomAfter(value[name as never], left - name.length - 3, sizeOf);
  return left;
}

/** One document that is larger than a page does not count, so that any record can be read. Repeated, it does. */
function fits(data: unknown): boolean {
  let spared: { document: JsonText; size: number } | undefined;
  function sizeOf(document: JsonText): number {
    if (document === spared?.document) return 2 * spared.size;
    const size = Number.MAX_SAFE_INTEGER - roomAfter(document, Number.MAX_SAFE_INTEGER);
    if (spared || size <= MAX_PAGE_BYTES) return size;
    spared = { document, size };
    return 0;
  }
  return roomAfter(data, LIMITS.responseBytes, sizeOf) >= 0;
}

/**
 * A result shares its values with the records, so it is small until it is serialised. It is measured only if it could
 * be too large: if every field gave a whole record, and every unit of cost the longest name.
 */
export function checkResponseSize(data: unknown, { operation: { analysis }, cost }: Call, recordBytes: number): void {
  const most = analysis.hasUndeclared ? Infinity : analysis.fields * recordBytes + cost * (LIMITS.nameLength + 30);
  if (most > LIMITS.responseBytes && !fits(data)) throw responseTooLarge();
}
