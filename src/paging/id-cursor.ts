import { argumentsHash, encodeCursor, invalidCursor, matchCursor, otherArguments } from "./cursor.ts";
import { cutPage } from "./page-size.ts";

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
  const cursorOf = ({ recordId }: { recordId: string }) => encodeCursor(kind, boundTo, recordId);
  return {
    cursorOf,
    /** A page, from a query for one key more. */
    pageOf<Key extends { size: number }>(keys: Key[], size: number, after: string | null | undefined) {
      const { rows, hasMore } = cutPage(keys, size);
      return { keys: rows, hasNextPage: hasMore, hasPreviousPage: after != null, cursorOf };
    },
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
