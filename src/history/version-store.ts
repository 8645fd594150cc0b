import { LRUCache } from "lru-cache";
import { inBatches } from "../cache/batches.ts";
import { type Cache, newPrefix, OBJECT_BYTES } from "../cache/cache.ts";
import type { InvalidationLog } from "../cache/invalidation-log.ts";
import { filled, type LoadOptions, type MaybePromise } from "../cache/items.ts";
import type { Reader } from "../db/sql.ts";
import { lookupFor } from "../paging/page-size.ts";
import type { Instant } from "../records/time.ts";
import { atMost } from "../runtime/lru.ts";
import { STORED_HISTORY, tenantHistorySql } from "./history-sql.ts";
import { lastVersionSql, Version, type VersionKey, type VersionRow, versionColumns, versionSql } from "./version.ts";

/** A version's size does not count its hidden values, so only this many bytes of them are loaded with it. */
const MOST_HIDDEN_BYTES = 2_000_000;

// Concatenating unpacks the value, whose stored size may be far less.
const WITH_HIDDEN = `CASE WHEN pg_column_size(v.hidden || '{}') <= ${MOST_HIDDEN_BYTES} THEN v.hidden || v.document
  ELSE v.document END`;

/** What a store's documents hold. */
interface Contents {
  /** Top-level fields, as a Postgres array. */
  leftOut?: string;
  /** The past values of columns that are ignored now. */
  withHidden?: boolean;
  /** The key of the tenant whose history it reads. */
  tenant?: string;
}

const BY_NUMBER = "unnest($1::text[], $2::int[]) WITH ORDINALITY wanted (id, version, place)";

function statementsFor({ leftOut, withHidden, tenant }: Contents) {
  const history = tenant === undefined ? STORED_HISTORY : tenantHistorySql("$3::text");
  const unread = leftOut ? ` - $${tenant === undefined ? 3 : 4}::text[]` : "";
  const columns = versionColumns(`${withHidden ? WITH_HIDDEN : "v.document"}${unread}`);
  const wantedSql = (version: string, places = "wanted.place::int", wanted = BY_NUMBER) =>
    `SELECT ${places}, ${columns}${tenant === undefined ? "" : ', v.tenant, v.stored_version AS "storedVersion"'}
     FROM ${wanted}, LATERAL ${version} v`;
  // A version that was in force at several of the instants is loaded once.
  const atInstants = `(SELECT id, (SELECT version FROM ${history.versionAt("id", "instant")}) AS version,
      min(place)::int AS place, json_agg(place) AS places
    FROM unnest($1::text[], $2::timestamptz[]) WITH ORDINALITY asked (id, instant, place) GROUP BY 1, 2) wanted`;
  const numbered = versionSql("wanted.id", "wanted.version", history);
  return {
    byKey: wantedSql(numbered),
    lastIfOther: `${wantedSql(lastVersionSql("wanted.id", history))} WHERE v.version <> wanted.version`,
    byInstant: wantedSql(numbered, "wanted.place, wanted.places", atInstants),
  };
}

type Statements = ReturnType<typeof statementsFor>;

/** How many tenants' stores a store keeps. One that is made again finds nothing cached. */
const MOST_TENANTS = 5_000;

/** How far back `asOf` looks in the cache before it asks. */
const CACHED_STEPS = 16;

/** The last version of a record at a tick of the invalidation log. */
interface Seen {
  last: Version;
  tick: number;
}

/** A version by its number, or by an instant at which it was in force. */
type Wanted = { recordId: string; version: number | Instant };

type Store = (version: Version, bytes: number) => void;

export type Versions = Pick<VersionStore, "get" | "getMany" | "last" | "lastOfMany" | "asOf">;

export type VersionSource = Pick<Versions, "getMany">;

/**
 * Reads versions. Its loaders serve the whole process and cache nothing themselves, so concurrent
 * requests share queries and none gets an answer from before it asked.
 */
export class VersionStore {
  readonly #db: Reader;
  readonly #cache: Cache;
  readonly #invalidations: InvalidationLog;
  readonly #contents: Contents;
  readonly #statements: Statements;
  readonly #prefix = newPrefix();
  readonly #narrower = new LRUCache<string, VersionStore>(atMost(100));
  #byTenant: LRUCache<string, VersionStore> | undefined;
  /** The parameters that follow those of each look-up. */
  readonly #tenant: string[];
  #wider: VersionStore | undefined;

  constructor(db: Reader, cache: Cache, invalidations: InvalidationLog, contents: Contents = {}) {
    this.#db = db;
    this.#cache = cache;
    this.#invalidations = invalidations;
    this.#contents = contents;
    this.#statements = statementsFor(contents);
    this.#tenant = contents.tenant === undefined ? [] : [contents.tenant];
  }

  /** A store whose documents lack some top-level fields, given as a Postgres array. It shares this one's cache. */
  without(fields: string): VersionStore {
    const known = this.#narrower.get(fields);
    if (known) return known;
    const store = new VersionStore(this.#db, this.#cache, this.#invalidations, { ...this.#contents, leftOut: fields });
    this.#narrower.set(fields, store);
    return store;
  }

  /** A store for admins, whose documents have the columns that were ignored after they were written. */
  withHidden(): VersionStore {
    this.#wider ??= new VersionStore(this.#db, this.#cache, this.#invalidations, { withHidden: true });
    return this.#wider;
  }

  /** A store of one tenant's history of one table. */
  ofTenant(tenant: string): VersionStore {
    this.#byTenant ??= new LRUCache(atMost(MOST_TENANTS));
    const known = this.#byTenant.get(tenant);
    if (known) return known;
    const store = new VersionStore(this.#db, this.#cache, this.#invalidations, { ...this.#contents, tenant });
    this.#byTenant.set(tenant, store);
    return store;
  }

  readonly #remember: Store = (version, bytes) => this.#cache.set(this.#nameOf(version), version, bytes);

  readonly #byKeys = inBatches(
    (key: VersionKey) => this.#nameOf(key),
    (keys) => this.#fetch("byKey", keys, this.#remember),
  );

  readonly #lastOf = inBatches(String, async (ids: string[]) => {
    const { tick } = this.#invalidations;
    const known = ids.map((id) => this.#seen(id));
    const keys = ids.map((recordId, index) => ({ recordId, version: known[index]?.last.version ?? 0 }));
    const newer = await this.#fetch("lastIfOther", keys, (last, bytes) =>
      this.#cache.set(this.#prefix + last.recordId, { last, tick }, bytes),
    );
    return known.map((seen, index) => {
      if (newer[index] || !seen) return newer[index] ?? null;
      seen.tick = tick;
      return seen.last;
    });
  });

  readonly #byInstants = inBatches(
    (key: Wanted) => this.#nameOf(key),
    (keys) =>
      this.#fetch("byInstant", keys, (version, bytes) => this.#cached(version) ?? this.#remember(version, bytes)),
  );

  get(key: VersionKey): Version | Promise<Version | null> {
    return this.#cached(key) ?? this.#byKeys([key]).then(([found]) => found ?? null);
  }

  /** Versions that are known to exist, in the order asked. A key may be its version already. */
  getMany(keys: VersionKey[], { remember }: LoadOptions = { remember: true }): MaybePromise<Version[]> {
    const load = remember ? this.#byKeys : (missing: VersionKey[]) => this.#fetch("byKey", missing);
    return filled(keys, (key) => (key instanceof Version ? key : this.#cached(key)), load);
  }

  last(id: string): MaybePromise<Version | null> {
    return this.#current(id) ?? this.#lastOf([id]).then(([found]) => found ?? null);
  }

  lastOfMany(ids: string[]): MaybePromise<(Version | null)[]> {
    return filled(ids, (id) => this.#current(id), this.#lastOf);
  }

  /** The version in force at an instant, among those up to `last`. */
  asOf(last: Version, at: Instant): MaybePromise<Version | null> {
    const { recordId } = last;
    const atMs = Date.parse(at);
    if (atMs < last.createdAtMs) return null;
    let known: Version | undefined = last;
    for (let step = 0; known && step < CACHED_STEPS; step++) {
      if (known.validFromMs <= atMs) return known;
      known = this.#cached({ recordId, version: known.version - 1 });
    }
    // A request counts each copy of a version towards its limit, so the cached one comes first.
    return this.#byInstants([{ recordId, version: at }]).then(([found]) =>
      found ? (this.#cached(found) ?? found) : null,
    );
  }

  #nameOf({ recordId, version }: Wanted): string {
    return version + this.#prefix + recordId;
  }

  #cached(key: VersionKey): Version | undefined {
    const found = this.#cache.get<Version>(this.#nameOf(key)) ?? this.#seen(key.recordId)?.last;
    return found?.version === key.version ? found : undefined;
  }

  #current(recordId: string): Version | undefined {
    const seen = this.#seen(recordId);
    return seen && this.#invalidations.isUnchanged(recordId, seen.tick) ? seen.last : undefined;
  }

  #seen(recordId: string): Seen | undefined {
    return this.#cache.get<Seen>(this.#prefix + recordId);
  }

  async #fetch(statement: keyof Statements, keys: Wanted[], store?: Store): Promise<(Version | null)[]> {
    const found = keys.map((): Version | null => null);
    const values = [keys.map(({ recordId }) => recordId), keys.map(({ version }) => version), ...this.#tenant];
    const { leftOut } = this.#contents;
    const rows = await lookupFor(this.#db, keys.length)<VersionRow & { place: number; places?: number[] }>(
      this.#statements[statement],
      leftOut ? [...values, leftOut] : values,
    );
    for (const row of rows) {
      const version = new Version((keys[row.place - 1] as Wanted).recordId, row);
      for (const place of row.places ?? [row.place]) found[place - 1] = version;
      store?.(version, (row.text?.length ?? 0) + OBJECT_BYTES);
    }
    return found;
  }
}
