import DataLoader from "dataloader";
import { LRUCache } from "lru-cache";
import type { Reader } from "../db/sql.ts";
import type { Instant } from "../records/time.ts";
import type { Cache } from "./cache.ts";
import { filled, type Maybe } from "./shortcut.ts";
import { lastVersionSql, VERSION_COLUMNS, Version, type VersionKey, type VersionRow, versionSql } from "./version.ts";

const BY_KEY = `SELECT wanted.place::int, ${VERSION_COLUMNS}
  FROM unnest($1::text[], $2::int[]) WITH ORDINALITY wanted (id, version, place),
  LATERAL ${versionSql("wanted.id", "wanted.version")} v`;

const LAST_IF_NEW = `SELECT known.place::int, ${VERSION_COLUMNS}
  FROM unnest($1::text[], $2::int[]) WITH ORDINALITY known (id, version, place),
  LATERAL ${lastVersionSql("known.id")} v WHERE v.version <> known.version`;

const NUMBER_AT = `SELECT (SELECT version FROM tidemark.version_at(id, instant))
  FROM unnest($1::text[], $2::timestamptz[]) wanted (id, instant)`;

type Placed = VersionRow & { place: number };

const keyOf = ({ recordId, version }: VersionKey) => `${version}:${recordId}`;

export type VersionSource = Pick<VersionStore, "getMany">;

/**
 * Reads versions. Its loaders serve the whole process and remember nothing themselves, so concurrent
 * requests share queries and none gets an answer from before it asked.
 */
export class VersionStore {
  readonly #db: Reader;
  readonly #cache: Cache;
  /** The key of the last version seen of each record. A hint: it is checked on every use. */
  readonly #lastSeen = new LRUCache<string, { key: string; stamp?: string }>({ max: 250_000 });

  constructor(db: Reader, cache: Cache) {
    this.#db = db;
    this.#cache = cache;
  }

  readonly #byKeys = inBatches(keyOf, (keys: VersionKey[]) => this.#fetch(keys, true));

  readonly #lastOf = inBatches(String, async (ids: string[]) => {
    const known = ids.map((id) => this.#seenLast(id) ?? null);
    for (const row of await this.#db.lookup<Placed>(LAST_IF_NEW, [ids, known.map((seen) => seen?.version ?? 0)])) {
      const key = keyOf(row);
      const last = new Version(row);
      known[row.place - 1] = last;
      this.#cache.set(key, last);
      this.#lastSeen.set(row.recordId, { key });
    }
    return known;
  });

  readonly #numbersAt = inBatches(String, (wanted: [string, Instant][]) =>
    this.#db.lookup<{ version: number | null }>(NUMBER_AT, [wanted.map(([id]) => id), wanted.map(([, at]) => at)]),
  );

  get(key: VersionKey): Version | Promise<Version | null> {
    return this.#cached(key) ?? this.#byKeys([key]).then(([found]) => found ?? null);
  }

  /** Versions that are known to exist, in the order asked. A walk through everything should not `remember` them. */
  getMany(keys: VersionKey[], { remember = true } = {}): Maybe<Version[]> {
    return filled(keys, (key) => this.#cached(key), remember ? this.#byKeys : (missing) => this.#fetch(missing, false));
  }

  async last(id: string): Promise<Version | null> {
    return (await this.#lastOf([id]))[0] ?? null;
  }

  /** The last versions of table rows. `stamp` is a row's `xmin`: while it stays, so does the last version. */
  lastOfRows(rows: { id: string; stamp: string }[]): Maybe<Version[]> {
    const load = async (missing: typeof rows) => {
      const versions = (await this.#lastOf(missing.map(({ id }) => id))) as Version[];
      for (const [index, { id, stamp }] of missing.entries()) {
        this.#lastSeen.set(id, { key: keyOf(versions[index] as Version), stamp });
      }
      return versions;
    };
    return filled(rows, ({ id, stamp }) => this.#seenLast(id, stamp), load);
  }

  /** The version in force at an instant, among those up to `last`. */
  async asOf(last: Version, at: Instant): Promise<Version | null> {
    if (at >= last.validFrom) return last;
    if (at < last.createdAt) return null;
    const version = (await this.#numbersAt([[last.recordId, at]]))[0]?.version;
    return version ? this.get({ recordId: last.recordId, version }) : null;
  }

  #cached(key: VersionKey): Version | undefined {
    return this.#cache.get(keyOf(key)) as Version | undefined;
  }

  #seenLast(recordId: string, stamp?: string): Version | undefined {
    const seen = this.#lastSeen.get(recordId);
    return !seen || (stamp && stamp !== seen.stamp) ? undefined : (this.#cache.get(seen.key) as Version | undefined);
  }

  async #fetch(keys: VersionKey[], remember: boolean): Promise<(Version | null)[]> {
    const found = keys.map((): Version | null => null);
    const values = [keys.map(({ recordId }) => recordId), keys.map(({ version }) => version)];
    for (const row of await this.#db.lookup<Placed>(BY_KEY, values)) {
      const version = new Version(row);
      found[row.place - 1] = version;
      if (remember) this.#cache.set(keyOf(row), version);
    }
    return found;
  }
}

/** Joins the lists of keys that are asked for at one time into one load, in which each key comes once. */
function inBatches<Key, Value>(
  nameOf: (key: Key) => string,
  load: (keys: Key[]) => Promise<Value[]>,
): (keys: Key[]) => Promise<Value[]> {
  const loader = new DataLoader<Key[], Value[]>(
    async (lists) => {
      const unique: Key[] = [];
      const places = new Map<string, number>();
      function placeOf(key: Key): number {
        const name = nameOf(key);
        const place = places.get(name) ?? unique.push(key) - 1;
        places.set(name, place);
        return place;
      }
      const placed = lists.map((keys) => keys.map(placeOf));
      const values = await load(unique);
      return placed.map((list) => list.map((place) => values[place] as Value));
    },
    { cache: false, maxBatchSize: 1_000 },
  );
  return (keys) => loader.load(keys);
}
