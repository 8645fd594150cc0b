import { invalid } from "../errors.ts";
import type { ReadState } from "../feed/state/read-state.ts";
import type { SizedVersionKey } from "../history/version.ts";
import { argumentsHash, encodeCursor, invalidCursor, matchCursor, otherArguments } from "../paging/cursor.ts";
import { cutPage, DEFAULT_PAGE_SIZE, pageSize } from "../paging/page-size.ts";
import type { CatalogueSubjectName } from "../records/document.ts";
import { type RecordFilter, tidyFilter } from "../records/filter.ts";
import { readCachedMatches } from "./cached-matches.ts";
import { type RecordOrder, SORT_KEYS } from "./order.ts";
import type { Search } from "./search.ts";
import type { Hit, Segment } from "./segment.ts";
import { sortMatches } from "./sort.ts";
import { parseTerms } from "./terms.ts";
import { walkMatches, walkQuickly } from "./walk.ts";

export const MAX_RESULTS = 1_000;

interface SearchArguments {
  q?: string | null;
  filter?: RecordFilter | null;
  orderBy?: RecordOrder | null;
  first?: number | null;
  after?: string | null;
}

/** A hit with the segment that it came from, and whether its key is a rank. */
type Placed = Hit & { part: number; ranked: boolean };
type Place = Omit<Placed, "stamp"> & { position: number };

const CURSOR = /^search\.(\w{12})\.(\d{1,4})\.([01])\.([01])\.(\S+) (.+)$/s;

function readCursor(cursor: string, binding: string, order: RecordOrder): Place {
  const [bound, position, part, ranked, key = "", id] = matchCursor(cursor, CURSOR) ?? [];
  if (!id) throw invalidCursor("subsidies or notices");
  if (bound !== binding) throw otherArguments("subject, q, filter or orderBy");
  const isKey = order === "CLOSES_SOONEST" || (String(Number(key)) === key && key !== "NaN");
  if (!isKey || (order !== "RELEVANCE" && (part !== "0" || ranked !== "0")))
    throw invalidCursor("subsidies or notices");
  return { position: Number(position), part: Number(part), ranked: ranked === "1", key, id };
}

async function readSegment(segment: Segment, after: Place | undefined): Promise<{ hits: Hit[]; ranked: boolean }> {
  if (segment.sortKey) {
    const hits =
      (await readCachedMatches(segment, segment.sortKey)) ??
      (await walkQuickly(segment)) ??
      (await sortMatches(segment)) ??
      (await walkMatches(segment));
    return { hits, ranked: false };
  }
  // A segment that was begun by rank, or by date for having too many matches, ends that way.
  const ranked = (after?.ranked ?? true) && (await sortMatches(segment, { howeverMany: !!after }));
  return { hits: ranked || (await walkMatches(segment)), ranked: !!ranked };
}

async function readHits(search: Search, order: RecordOrder, limit: number, after?: Place): Promise<Placed[]> {
  const parts = order === "RELEVANCE" ? [{ inTitle: true }, { inTitle: false }] : [{ sortKey: SORT_KEYS[order] }];
  const placed: Placed[] = [];
  for (let part = after?.part ?? 0; part < parts.length && placed.length < limit; part++) {
    const from = part === after?.part ? after : undefined;
    const segment = { search, ...parts[part], after: from, limit: limit - placed.length };
    const { hits, ranked } = await readSegment(segment, from);
    for (const { id, stamp, key } of hits) placed.push({ id, stamp, key, part, ranked });
  }
  return placed;
}

/** A part at a time, so that very large records end the page before all of them are in memory. */
async function keysOf({ versions }: ReadState, hits: Hit[]): Promise<SizedVersionKey[]> {
  let keys: SizedVersionKey[] = [];
  for (let from = 0; from < hits.length; from += DEFAULT_PAGE_SIZE) {
    const part = await versions.keysOfRows(hits.slice(from, from + DEFAULT_PAGE_SIZE));
    const page = cutPage(keys.concat(part), hits.length);
    keys = page.rows;
    if (page.hasMore) break;
  }
  return keys;
}

export async function readSearchPage(readState: ReadState, subject: CatalogueSubjectName, args: SearchArguments) {
  const { db, cache, invalidations } = readState;
  const search: Search = {
    db,
    cache,
    invalidations,
    subject,
    filter: tidyFilter(args.filter),
    terms: parseTerms(args.q),
  };
  const asked = args.orderBy ?? "RELEVANCE";
  const order = asked === "RELEVANCE" && !search.terms?.wanted.length ? "RECENTLY_UPDATED" : asked;
  let hash: string | undefined;
  const binding = () => (hash ??= argumentsHash(subject, search.terms, search.filter, order));
  const after = args.after == null ? undefined : readCursor(args.after, binding(), order);
  const position = after?.position ?? 0;
  const size = Math.min(pageSize(args.first), Math.max(MAX_RESULTS - position, 0));

  const hits = await readHits(search, order, size + 1, after);
  if (position >= MAX_RESULTS && hits.length) {
    throw invalid(`Search serves the first ${MAX_RESULTS} matches. Narrow it, or use sync to copy every record.`);
  }
  const keys = await keysOf(readState, hits.slice(0, size));
  return {
    search,
    keys,
    hasNextPage: hits.length > keys.length,
    hasPreviousPage: position > 0,
    cursorOf(_key: unknown, index: number) {
      const { part, ranked, key, id } = hits[index] as Placed;
      return encodeCursor("search", binding(), position + index + 1, part, Number(ranked), `${key} ${id}`);
    },
  };
}
