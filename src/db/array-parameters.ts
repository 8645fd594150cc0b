// Long arrays as parameters. `pg` would quote and escape each item, and Postgres would undo that a character at a time.
import pg from "pg";

const HEADER_BYTES = 20;

/** A `text[]` in Postgres's binary format, which `pg` sends as it is. */
export function textArray(items: (string | null)[]): Buffer {
  let bytes = HEADER_BYTES;
  for (const item of items) bytes += 4 + (item === null ? 0 : Buffer.byteLength(item));
  const buffer = Buffer.allocUnsafe(bytes);
  // Dimensions, whether it may hold nulls, the items' type, their count and the first index.
  for (const [index, value] of [1, 1, pg.types.builtins.TEXT, items.length, 1].entries())
    buffer.writeInt32BE(value, index * 4);
  let offset = HEADER_BYTES;
  for (const item of items) {
    const length = item === null ? -1 : buffer.write(item, offset + 4);
    offset = buffer.writeInt32BE(length, offset) + Math.max(length, 0);
  }
  return buffer;
}

export const integerArray = (items: (number | null)[]) => JSON.stringify(items).replace("[", "{").replace("]", "}");

/** A list of texts as an item of a `textArray`, to be cast to `text[]`. */
export function arrayLiteral(items: string[]): string {
  let literal = "";
  for (const item of items)
    literal += `${literal && ","}"${/["\\]/.test(item) ? item.replace(/["\\]/g, "\\$&") : item}"`;
  return `{${literal}}`;
}
