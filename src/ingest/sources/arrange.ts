import { isJsonObject, type JsonObject } from "../../records/document.ts";
import { type Instant, readInstant } from "../../records/time.ts";
import type { Entry } from "../listing.ts";
import type { Link, Row } from "./source.ts";

/** What arranging needs of a stored notice. Ids are the source's own keys. */
export interface StoredNotice {
  id: string;
  alias: string | null;
  publishedAt: Instant | null;
  relatedIds: string[];
  /** Its number stands in for a title. */
  untitled: boolean;
}

const documentOf = (row: Row): JsonObject => (isJsonObject(row.document) ? row.document : {});
const publishedAt = (row: Row) => readInstant(String(documentOf(row).published_at));
const rankOf = (row: Row) => row.rank ?? Date.parse(publishedAt(row) ?? "1970-01-01");

export const idOf = (row: Row) => String(documentOf(row).id ?? row.place);

function entryOf(row: Row, stored: StoredNotice | undefined, newest: Instant | undefined, ownLinks: string[]): Entry {
  const { place, problem, partial, defaults } = row;
  if (problem || !partial) return { document: row.document, place, problem };
  const document = { ...documentOf(row), ...(row.alias && { provenance: { fields: { alias: row.alias } } }) };
  const { id, status, application_window, ...rest } = document as JsonObject;
  if (newest && stored?.publishedAt && newest < stored.publishedAt) {
    // Releases that end before the stored one only fill gaps.
    const gaps = { ...defaults, status, application_window, ...rest };
    return { document: stored.untitled ? { id, titles: rest.titles } : { id }, defaults: gaps, partial, place };
  }
  if (row.links && stored?.relatedIds.some((related) => !ownLinks.includes(related))) {
    // A later notice has spoken of this one, and the source still serves it as first published.
    return { document: { id, ...rest }, defaults: { ...defaults, status, application_window }, partial, place };
  }
  return { document, defaults, partial, place };
}

/** Puts rows in the order in which they apply, drops repeats, and links notices in both directions. */
export function arrange(received: Row[], storedNotices: StoredNotice[]): Entry[] {
  const ranked = received.map((row) => ({ row, rank: rankOf(row), key: row.key ?? idOf(row) }));
  ranked.sort((a, b) => a.rank - b.rank || Number(a.key > b.key) - Number(a.key < b.key));
  const identify = (row: Row) => (row.partial && row.key) || idOf(row);
  const rows = [...new Map(ranked.map(({ row }) => [identify(row), row])).values()];
  const newest = new Map(rows.map((row) => [idOf(row), publishedAt(row)]));
  const stored = new Map(storedNotices.map((notice) => [notice.id, notice]));
  const aliases = new Map(storedNotices.map(({ alias, id }) => [alias, id]));
  const related = new Map(storedNotices.map(({ id, relatedIds }) => [id, new Set(relatedIds)]));
  for (const row of rows.filter(({ problem }) => !problem)) {
    if (row.alias) aliases.set(row.alias, idOf(row));
    if (!related.has(idOf(row))) related.set(idOf(row), new Set());
  }
  const resolve = (link: Link) => link.id ?? (link.alias && aliases.get(link.alias));

  const entries: Entry[] = [];
  const linking: Entry[] = [];
  function relate(id: string, other: string, place: string, changes?: JsonObject): void {
    const ids = related.get(id);
    if (!ids || ids.has(other) || id === other) return;
    linking.push({ document: { ...changes, id, related_ids: [...ids.add(other)] }, partial: true, place });
  }
  for (const row of rows) {
    const id = idOf(row);
    const ownLinks: string[] = [];
    for (const link of row.links ?? []) {
      const earlier = resolve(link);
      if (!earlier) continue;
      ownLinks.push(earlier);
      relate(id, earlier, row.place);
      relate(earlier, id, row.place, link.changes);
    }
    entries.push(entryOf(row, stored.get(id), newest.get(id), ownLinks));
  }
  return [...entries, ...linking];
}
