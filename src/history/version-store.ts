import DataLoader from "dataloader";
import { LRUCache } from "lru-cache";
import type { Reader } from "../db/sql.ts";
import type { Instant } from "../records/time.ts";
import { lastVersionSql, VERSION_COLUMNS, type Version, type VersionKey, versionSql } from "./version.ts";

const BY_KEY = `SELECT ${VERSION_COLUMNS} FROM unnest($1::text[], $2::int[]) wanted (id, version),
  LATERAL ${versionSql("wanted.id", "wanted.version")} v`;

const LAST_IF_NEW = `SELECT ${VERSION_COLUMNS} FROM unnest($1::text[], $2::int[]) known (id, version),
  LATERAL ${lastVersionSql("known.id")} v WHERE v.version <> known.version`;

const NUMBER_AT = `SELECT (SELECT version FROM tidemark.version_at(id, instant))
  FROM unnest($1::text[], $2::timestamptz[]) wanted (id, instant)`;

const keyOf = ({ recordId, version }: VersionKey) => `${version}:${recordId}`;

/** Committed versions never change, so they are kept by key and never invalidated. */
export class VersionCache {
  readonly versions: LRUCache<string, Version>;
  /** The last version seen of each record. A hint: it is checked on every use. */
  readonly lastSeen = new LRUCache<string, { version: number; stamp?: string }>({ max: 200_000 });

  constructor(maxBytes: number) {
    // A parsed document takes about as much again as its text.
    this.versions = new LRUCache({ maxSize: maxBytes || 1, sizeCalculation: ({ size }) => size + 700 });
  }
}

/**
 * Reads versions. Its loaders serve the whole process and remember nothing themselves, so concurrent
 * requests share queries and none gets an answer from before it asked.
 */
export class VersionStore {
  readonly #db: Reader;
  readonly #cache: VersionCache;

  constructor(db: Reader, cache: VersionCache) {
    this.#db = db;
    this.#cache = cache;
  }

  readonly #byKey = batched<VersionKey, Version | null>((keys) => this.#fetch(keys, true));

  readonly #last = batched<string, Version | null>(async (ids) => {
    const known = new Map(ids.map((id) => [id, this.#lastSeen(id)]));
    const numbers = [...known.values()].map((seen) => seen?.version ?? 0);
    for (const version of await this.#db.lookup<Version>(LAST_IF_NEW, [[...known.keys()], numbers])) {
      known.set(version.recordId, version);
      this.#cache.versions.set(keyOf(version), version);
      this.#cache.lastSeen.set(version.recordId, { version: version.version });
    }
    return ids.map((id) => known.get(id) ?? null);
  });

  readonly #numberAt = batched<[string, Instant], number | null>(async (wanted) => {
    const values = [wanted.map(([id]) => id), wanted.map(([, at]) => at)];
    return (await this.#db.lookup<{ version: number | null }>(NUMBER_AT, values)).map(({ version }) => version);
  });

  get(key: VersionKey): Version | Promise<Version | null> {
    return this.#cache.versions.get(keyOf(key)) ?? this.#byKey.load(key);
  }

  /** Versions that are known to exist, in the order asked. */
  getMany(keys: VersionKey[]): Version[] | Promise<Version[]> {
    return allOf(keys.map((key) => this.get(key))) as Version[] | Promise<Version[]>;
  }

  /** As `getMany`, for a walk through the whole catalogue, which would flush the cache to no purpose. */
  getOnce(keys: VersionKey[]): Promise<Version[]> {
    return this.#fetch(keys, false) as Promise<Version[]>;
  }

  last(id: string): Promise<Version | null> {
    return this.#last.load(id);
  }

  /** The last versions of table rows. `stamp` is a row's `xmin`: while it stays, so does the last version. */
  lastOfRows(rows: { id: string; stamp: string }[]): Version[] | Promise<Version[]> {
    const load = async (id: string, stamp: string) => {
      const last = (await this.last(id)) as Version;
      this.#cache.lastSeen.set(id, { version: last.version, stamp });
      return last;
    };
    return allOf(rows.map(({ id, stamp }) => this.#lastSeen(id, stamp) ?? load(id, stamp)));
  }

  /** The version in force at an instant, among those up to `last`. */
  async asOf(last: Version, at: Instant): Promise<Version | null> {
    if (at >= last.validFrom) return last;
    if (at < last.createdAt) return null;
    const version = await this.#numberAt.load([last.recordId, at]);
    return version ? this.get({ recordId: last.recordId, version }) : null;
  }

  #lastSeen(recordId: string, stamp?: string): Version | undefined {
    const seen = this.#cache.lastSeen.get(recordId);
    if (!seen || (stamp && stamp !== seen.stamp)) return undefined;
    return this.#cache.versions.get(keyOf({ recordId, version: seen.version }));
  }

  async #fetch(keys: readonly VersionKey[], remember: boolean): Promise<(Version | null)[]> {
    const values = [keys.map(({ recordId }) => recordId), keys.map(({ version }) => version)];
    const found = new Map((await this.#db.lookup<Version>(BY_KEY, values)).map((version) => [keyOf(version), version]));
    if (remember) for (const [key, version] of found) this.#cache.versions.set(key, version);
    return keys.map((key) => found.get(keyOf(key)) ?? null);
  }
}

const batched = <Key, Value>(load: DataLoader.BatchLoadFn<Key, Value>) =>
  new DataLoader(load, { cache: false, maxBatchSize: 10_000 });

/** Stays synchronous when nothing has to be waited for. */
const allOf = <Value>(values: (Value | Promise<Value>)[]) =>
  values.some((value) => value instanceof Promise) ? Promise.all(values) : (values as Value[]);
