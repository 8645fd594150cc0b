import type { Reader } from "./source.ts";

/**
 * The fields to ask a service for, which refuses a whole request for one that it no longer has.
 * `lostIn` finds those in a refusal. Without a `needed` one, deadlines or statuses would be wrong, so the refusal stands.
 */
export function requestedFields(
  reader: Reader,
  wanted: string[],
  needed: RegExp,
  lostIn: (refusal: string, asked: string[]) => string[],
) {
  const fields = {
    names: wanted,
    adapt(refusal: string): boolean {
      const lost = lostIn(refusal, fields.names);
      if (!lost.length || lost.some((name) => needed.test(name))) return false;
      fields.names = fields.names.filter((name) => !lost.includes(name));
      reader.warn(`The service no longer has ${lost.join(", ")}, so records are read without.`);
      return true;
    },
  };
  return fields;
}

export type RequestedFields = ReturnType<typeof requestedFields>;
