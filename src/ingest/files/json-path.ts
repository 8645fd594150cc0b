import { isJsonObject } from "../../records/document.ts";

const INDEX = /^(?:\[(\d+|\*|)\]|(\d+)(?=[.[]|$))\.?/;

/**
 * The value at a path such as `dates.close` or `lots[0].title`. Without an index, a list gives that of each item.
 * Undefined if the record has no such path, and null if the path is cut short by a null.
 */
export function valueAtPath(value: unknown, path: string): unknown {
  if (path === "" || value === null) return value;
  if (Array.isArray(value)) {
    const [step = "", bracketed, index = bracketed] = INDEX.exec(path) ?? [];
    const rest = path.slice(step.length);
    if (index && index !== "*") return valueAtPath(value[Number(index)] ?? null, rest);
    if (rest === "") return value;
    const found = value.flatMap((item) => valueAtPath(item, rest)).filter((item) => item !== undefined);
    return found.length || !value.length ? found : undefined;
  }
  if (!isJsonObject(value)) return undefined;
  if (Object.hasOwn(value, path)) return value[path];
  // A member's name may hold a dot itself.
  for (const { 0: mark, index } of path.matchAll(/[.[]/g)) {
    const name = path.slice(0, index);
    if (Object.hasOwn(value, name)) return valueAtPath(value[name], path.slice(index + Number(mark === ".")));
  }
  return path.startsWith("$.") ? valueAtPath(value, path.slice(2)) : undefined;
}

const MAX_DEPTH = 6;

/** The paths of a record's plain values and lists of them. */
export function pathsIn(value: unknown, path = "", depth = 0): string[] {
  const objects = [value].flat().filter(isJsonObject).slice(0, 10);
  if (objects.length === 0 || depth === MAX_DEPTH) return path ? [path] : [];
  const members = objects.flatMap((object) => Object.entries(object));
  return [...new Set(members.flatMap(([name, member]) => pathsIn(member, path ? `${path}.${name}` : name, depth + 1)))];
}
