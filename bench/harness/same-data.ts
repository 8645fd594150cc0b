import assert from "node:assert/strict";
import { ask, type Requests } from "./http.ts";

const CHECKED = 25;
/** More than an empty page has, and less than one record with only its id and title. */
const LEAST_CHARACTERS = 50;

function spelling(value: unknown): string {
  if (Array.isArray(value)) return JSON.stringify(value.map((item) => leaves("", item).sort()));
  const isTime = typeof value === "string" && /^\d{4}-\d\d-\d\dT/.test(value);
  return isTime ? new Date(value).toISOString() : String(value);
}

/** A result's values by field name, whatever their nesting. Cursors and type names are each server's own. */
function leaves(name: string, value: unknown): string[] {
  if (value === null || /cursor$|^__typename$/i.test(name)) return [];
  if (Array.isArray(value) && value.length === 1) return leaves(name, value[0]);
  if (typeof value !== "object" || Array.isArray(value)) return [`${name}=${spelling(value)}`];
  return Object.entries(value).flatMap(([field, inner]) => leaves(field, inner));
}

/** Fails unless two servers give the same values, in the same order, for the same draws. */
export async function checkSameData(...sides: [[string, Requests], [string, Requests]]): Promise<void> {
  let characters = 0;
  for (let draw = 0; draw < CHECKED; draw++) {
    const results = await Promise.all(
      sides.map(([url, { query, variables, key }]) => ask(url, query, variables[draw], key)),
    );
    const [ours = [], theirs] = results.map((data) => leaves("", data).sort());
    assert.deepEqual(ours, theirs);
    characters += ours.join().length;
  }
  assert(characters > CHECKED * LEAST_CHARACTERS, "Both servers answered with next to nothing.");
}
