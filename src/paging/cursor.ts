import { hash } from "node:crypto";
import { TidemarkError } from "../errors.ts";

/** A cursor is its kind and fields, joined by dots. Only the last field may hold a dot itself. */
export const encodeCursor = (kind: string, ...fields: (string | number)[]) =>
  Buffer.from(`${kind}.${fields.join(".")}`).toString("base64url");

/** The groups that `pattern` finds in a cursor, or undefined if it is another kind of cursor or none at all. */
export function matchCursor(cursor: string, pattern: RegExp): string[] | undefined {
  const text = Buffer.from(cursor, "base64url").toString();
  // Decoding skips what it cannot read.
  if (Buffer.from(text).toString("base64url") !== cursor || text.includes("\0")) return undefined;
  return pattern.exec(text)?.slice(1);
}

export const invalidCursor = (field: string) =>
  new TidemarkError("INVALID_CURSOR", `This is not a cursor of ${field}. Pass one exactly as it was given, or none.`);

/** Binds a cursor to the arguments that made it. */
export const argumentsHash = (...values: unknown[]) => hash("sha256", JSON.stringify(values)).slice(0, 12);

export const otherArguments = (names: string) =>
  new TidemarkError(
    "INVALID_CURSOR",
    `This cursor was made with another ${names}. Pass the same ones, or start again without a cursor.`,
  );
