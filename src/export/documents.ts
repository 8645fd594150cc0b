import { invalid } from "../errors.ts";
import type { ReadState } from "../feed/state/read-state.ts";
import { loadLargeDocument } from "../history/large-document.ts";
import type { SizedVersionKey, Version } from "../history/version.ts";
import type { JsonObject } from "../records/document.ts";

/** A walk through everything would flush the cache. */
export const UNCACHED = { remember: false };
const MAX_ROW_BYTES = 16_000_000;

/** An erasure may have removed one since its key was read. */
export const loadServed = async ({ versions }: ReadState, keys: SizedVersionKey[]) =>
  (await versions.getMany(keys, UNCACHED)).filter((version) => version && !version.removal);

export async function wholeDocument({ db }: ReadState, version: Version): Promise<JsonObject> {
  if (version.json) return version.document;
  const text = await loadLargeDocument(db, version, MAX_ROW_BYTES);
  if (text !== null) return JSON.parse(text);
  throw invalid(
    `${version.recordId} is over ${MAX_ROW_BYTES / 1e6} MB, too large for a spreadsheet. Use tidemark dump.`,
  );
}
