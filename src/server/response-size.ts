import { figure, LIMITS, tooComplex } from "../access/limits.ts";

/** The room that is left after a value's JSON, leaving escapes aside. It stops counting once there is none. */
function roomAfter(value: unknown, room: number): number {
  if (typeof value === "string") return room - value.length - 3;
  if (typeof value !== "object" || value === null) return room - 5;
  let left = room - 3;
  if (Array.isArray(value))
    for (let index = 0; index < value.length && left >= 0; index++) left = roomAfter(value[index], left);
  else for (const name in value) if (left >= 0) left = roomAfter(value[name as never], left - name.length - 3);
  return left;
}

/**
 * A result shares its values with the records, so it is small until it is serialised. It is measured only if it could
 * be too large: if every field gave a whole record, and every unit of cost the longest name.
 */
export function checkResponseSize(
  data: unknown,
  { fields, cost, recordBytes }: Record<"fields" | "cost" | "recordBytes", number>,
) {
  const most = fields * recordBytes + cost * (LIMITS.nameLength + 30);
  if (most <= LIMITS.responseBytes || roomAfter(data, LIMITS.responseBytes) >= 0) return;
  throw tooComplex(
    `The response would take over ${figure(LIMITS.responseBytes)} bytes. Ask for smaller pages, or use fewer aliases.`,
  );
}
