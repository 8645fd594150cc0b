// A filter that is asked for often has its matches cached, whatever range of its order each request wants.
import { Parameters } from "../db/sql.ts";
import { type SortKey, splitBy } from "./order.ts";
import { OrderedHits } from "./ordered-hits.ts";
import { matchSql, type Search } from "./search.ts";
import type { Hit, Segment } from "./segment.ts";
import { isSimple, lookupIn, walkMatches } from "./walk.ts";

/** More are loaded each time the misses double, so loading never costs much more than the misses did. */
const FIRST_MISSES = 32;
const MOST_MISSES = 4_096;
const HITS_PER_MISS = 25;
/** More changes than this, and than a tenth of the matches, cost more to look up than they save. */
const FEW_CHANGES = 200;
const HIT_BYTES = 300;

interface CachedMatches {
  hits: OrderedHits;
  /** Of the invalidation log. */
  tick: number;
  updating?: Promise<boolean>;
}

interface Entry {
  misses: number;
  cached?: CachedMatches;
}

function matchesAmong(ids: string[], search: Search, { sql }: SortKey): Promise<Hit[]> {
  const parameters = new Parameters();
  return lookupIn(search, ids.length)(
    `SELECT id, stamp, ${sql} AS key
     FROM (SELECT *, xmin AS stamp FROM tidemark.${search.subject} WHERE id = ANY (${parameters.add(ids)}) OFFSET 0) r
     WHERE ${matchSql(search, parameters, { walking: true })}`,
    parameters.values,
  );
}

/** Postgres says which of the changed records match. False if starting again is better. */
async function update(cached: CachedMatches, search: Search, sortKey: SortKey): Promise<boolean> {
  const { tick } = search.invalidations;
  const ids = search.invalidations.changedSince(cached.tick);
  if (!ids || ids.length > Math.max(FEW_CHANGES, cached.hits.length / 10)) return false;
  cached.hits.update(ids, await matchesAmong(ids, search, sortKey));
  cached.tick = tick;
  return true;
}

async function load(search: Search, sortKey: SortKey, limit: number): Promise<CachedMatches> {
  const { tick } = search.invalidations;
  const hits = await walkMatches({ search, sortKey, limit });
  return { hits: new OrderedHits(hits, hits.length < limit), tick };
}

/** A segment from memory, as fresh as the read state. Undefined if it has to be searched for. */
export async function readCachedMatches(
  { search: asked, after, limit }: Segment,
  sortKey: SortKey,
): Promise<Hit[] | undefined> {
  if (!isSimple(asked)) return undefined;
  const [bounds, filter] = splitBy(sortKey, asked.filter);
  const search = { ...asked, filter };
  const { cache, invalidations } = search;
  const name = JSON.stringify([search.subject, sortKey.sql, filter]);
  const save = (entry: Entry) =>
    cache.set(name, entry, name.length + HIT_BYTES * (1 + (entry.cached?.hits.length ?? 0)));
  const current = () => cache.get<Entry>(name) ?? { misses: 0 };

  const { cached } = current();
  for (const { tick } = invalidations; cached && cached.tick < tick; ) {
    cached.updating ??= update(cached, search, sortKey).finally(() => {
      cached.updating = undefined;
    });
    // The request that started it may have been cancelled.
    const isUpdated = await cached.updating.catch(() => false);
    if (current().cached === cached) save(isUpdated ? { ...current() } : { misses: 0 });
    if (!isUpdated) return undefined;
  }
  const from = after && { id: after.id, key: sortKey.type === "text" ? after.key : Number(after.key) };
  const hits = cached?.hits.read(bounds, from, limit);
  if (hits) return hits;

  const misses = current().misses + 1;
  save({ ...current(), misses });
  if (misses >= FIRST_MISSES && misses <= MOST_MISSES && Number.isInteger(Math.log2(misses))) {
    // Nobody waits for it. If it fails, so do the searches that it would have spared.
    load(search, sortKey, misses * HITS_PER_MISS).then(
      (loaded) => save({ ...current(), cached: loaded }),
      () => {},
    );
  }
  return undefined;
}
