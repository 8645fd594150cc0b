import { argumentsHash, encodeCursor, invalidCursor, matchCursor, otherArguments } from "./cursor.ts";

interface IdOrderedList {
  /** Starts its cursors. */
  kind: string;
  field: string;
  /** Of the arguments that a cursor is bound to, for errors. */
  names: string;
}

/** The cursors of a list in id order, bound to the values of its arguments. */
export function idCursors({ kind, field, names }: IdOrderedList, ...values: unknown[]) {
  const boundTo = argumentsHash(...values);
  return {
    cursorOf: ({ recordId }: { recordId: string }) => encodeCursor(kind, boundTo, recordId),
    /** The id to go on after, which is empty at the start. */
    idAfter(cursor: string | null | undefined): string {
      if (cursor == null) return "";
      const [given, hash, id] = matchCursor(cursor, /^(\w+)\.([0-9a-f]{12})\.(.+)$/s) ?? [];
      if (!id || given !== kind) throw invalidCursor(field);
      if (hash !== boundTo) throw otherArguments(names);
      return id;
    },
  };
}
