// A filter that is asked for often has its matches kept, whatever range of its order each request wants.
import { Parameters } from "../db/sql.ts";
import { type SortKey, splitBy } from "./order.ts";
import { OrderedHits } from "./ordered-hits.ts";
import { matchSql, type Search } from "./search.ts";
import type { Hit, Stretch } from "./stretch.ts";
import { isSimple, lookupIn, walkMatches } from "./walk.ts";

/** More are loaded each time the misses double, so loading never costs much more than the misses did. */
const FIRST_MISSES = 32;
const MOST_MISSES = 4_096;
const HITS_PER_MISS = 25;
/** More changes than this, and than a tenth of the matches, cost more to look up than they save. */
const FEW_CHANGES = 200;
const HIT_BYTES = 300;

interface Kept {
  hits: OrderedHits;
  /** Of the change log. */
  tick: number;
  updating?: Promise<boolean>;
}

interface Entry {
  misses: number;
  kept?: Kept;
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
async function update(kept: Kept, search: Search, sortKey: SortKey): Promise<boolean> {
  const { tick } = search.changeLog;
  const ids = search.changeLog.changedSince(kept.tick);
  if (!ids || ids.length > Math.max(FEW_CHANGES, kept.hits.length / 10)) return false;
  kept.hits.update(ids, await matchesAmong(ids, search, sortKey));
  kept.tick = tick;
  return true;
}

async function load(search: Search, sortKey: SortKey, limit: number): Promise<Kept> {
  const { tick } = search.changeLog;
  const hits = await walkMatches({ search, sortKey, limit });
  return { hits: new OrderedHits(hits, hits.length < limit), tick };
}

/** A stretch from memory, as fresh as the view. Undefined if it has to be searched for. */
export async function readKept({ search: asked, after, limit }: Stretch, sortKey: SortKey): Promise<Hit[] | undefined> {
  if (!isSimple(asked)) return undefined;
  const [bounds, filter] = splitBy(sortKey, asked.filter);
  const search = { ...asked, filter };
  const { cache, changeLog } = search;
  const name = JSON.stringify([search.subject, sortKey.sql, filter]);
  const save = (entry: Entry) => cache.set(name, entry, name.length + HIT_BYTES * (1 + (entry.kept?.hits.length ?? 0)));
  const current = () => cache.get<Entry>(name) ?? { misses: 0 };

  const { kept } = current();
  for (const { tick } = changeLog; kept && kept.tick < tick; ) {
    kept.updating ??= update(kept, search, sortKey).finally(() => {
      kept.updating = undefined;
    });
    // The request that started it may have been cancelled.
    const isUpdated = await kept.updating.catch(() => false);
    if (current().kept === kept) save(isUpdated ? { ...current() } : { misses: 0 });
    if (!isUpdated) return undefined;
  }
  const from = after && { id: after.id, key: sortKey.type === "text" ? after.key : Number(after.key) };
  const hits = kept?.hits.read(bounds, from, limit);
  if (hits) return hits;

  const misses = current().misses + 1;
  save({ ...current(), misses });
  if (misses >= FIRST_MISSES && misses <= MOST_MISSES && Number.isInteger(Math.log2(misses))) {
    // Nobody waits for it. If it fails, so do the searches that it would have spared.
    load(search, sortKey, misses * HITS_PER_MISS).then(
      (loaded) => save({ ...current(), kept: loaded }),
      () => {},
    );
  }
  return undefined;
}
