import { encodeCursor, invalidCursor, matchCursor } from "./cursor.ts";
import { type PageArguments, pageDirection } from "./page-size.ts";
import type { Version, VersionKey } from "./version.ts";
import type { VersionSource } from "./version-store.ts";

const cursorOf = ({ version, recordId }: VersionKey) => encodeCursor("v", version, recordId);

function versionOfCursor(cursor: string, recordId: string): number {
  const [version, id] = matchCursor(cursor, /^v\.([1-9]\d{0,8})\.(.+)$/s) ?? [];
  if (id !== recordId) throw invalidCursor(`the versions of ${recordId}`);
  return Number(version);
}

/** A page of a record's versions, newest first. They are numbered without gaps, so it takes no search. */
export async function readVersionPage(store: VersionSource, last: Version, args: PageArguments) {
  const { recordId } = last;
  const { size, backwards } = pageDirection(args);
  const highest = args.after == null ? last.version : Math.min(last.version, versionOfCursor(args.after, recordId) - 1);
  const lowest = args.before == null ? 1 : versionOfCursor(args.before, recordId) + 1;
  const count = Math.max(0, Math.min(size, highest - lowest + 1));
  const top = backwards ? lowest + count - 1 : highest;
  const keys: VersionKey[] = [];
  for (let step = 0; step < count; step++) keys.push({ recordId, version: top - step });
  return {
    nodes: await store.getMany(keys),
    hasNextPage: top - count >= (backwards ? 1 : lowest),
    hasPreviousPage: top < (backwards ? highest : last.version),
    cursorOf,
    totalCount: () => last.version,
  };
}
