import { Cache } from "../../cache/cache.ts";
import { InvalidationLog, SOURCES } from "../../cache/invalidation-log.ts";
import type { StateReader } from "../../db/database.ts";
import type { StandingQuery } from "../../db/embedded/standing.ts";
import { onlyRow, type Reader } from "../../db/sql.ts";
import { takeInInbox } from "../../history/inbox.ts";
import type { DeclaredAccess } from "../../history/row-access.ts";
import { VersionStore } from "../../history/version-store.ts";
import { coalesce } from "../../runtime/coalesce.ts";
import { NO_TABLES } from "../../tables/model.ts";
import type { Publication } from "../publish/publish.ts";
import { EventStore } from "../read/event-store.ts";
import { AccessRules } from "./access-rules.ts";
import { COMMITS_SQL, type Commits, changedBetween } from "./commits.ts";
import { CONTINUES_SQL, type FeedState, STATE_SQL, servingOf } from "./feed-state.ts";
import type { ReadState } from "./read-state.ts";

const READ_STATE = `SELECT ${STATE_SQL}::text AS state, ${CONTINUES_SQL} AS continues, ${COMMITS_SQL},
  tidemark.has_notes() AS "hasNotes"
  FROM tidemark.feed`;

type StateRow = Commits & { state: string; continues: boolean | null; hasNotes: boolean };

/** A node's window on the database: the latest read state, the caches behind it, and word of each change. */
export class ReadStateTracker {
  /** Whoever reads the tracked tables puts them here. */
  readonly tracked: ReadState["tracked"] = { model: NO_TABLES, catchUp: () => undefined };
  readonly #db: Reader;
  readonly #stateReader: Reader;
  readonly #standing: StandingQuery<StateRow> | undefined;
  readonly #cacheBytes: number;
  #stores: ReturnType<typeof createStores>;
  #rules: AccessRules;
  #latest: ReadState | undefined;
  #latestJson = "";
  #reached: StateRow | undefined;
  readonly #watchers = new Map<() => void, { position: number }>();

  /**
   * Read states read through `db`. The state that they start from is read through `stateReader`. `declared` has the
   * `access` rules of the node's config, by subject.
   */
  constructor(
    db: Reader,
    cacheBytes: number,
    stateReader: StateReader = db,
    declared = new Map<string, DeclaredAccess>(),
  ) {
    this.#rules = new AccessRules(declared);
    this.#db = db;
    this.#stateReader = stateReader;
    this.#standing = stateReader.standing?.add(READ_STATE);
    this.#cacheBytes = cacheBytes;
    this.#stores = createStores(db, cacheBytes, 0);
  }

  /** The last read state that was read. There is one once `current` has answered. */
  get latest(): ReadState {
    return this.#latest as ReadState;
  }

  /** A read state read after this call, so it holds every version and event that the caller can have seen on any node. */
  readonly current: () => Promise<ReadState> = coalesce(() => this.#read());

  /** The same, with a version for every write to a tracked table that committed before this call. */
  async fresh(): Promise<ReadState> {
    await this.current();
    return this.#reached?.hasNotes ? this.#takeIn().then(this.current) : this.latest;
  }

  readonly #takeIn = coalesce(() => takeInInbox(this.#stateReader));

  /** Takes in what this node's own publisher wrote, which saves reading it back. */
  receive({ events, state }: Publication): void {
    const followsOn = events[0]?.seq === this.latest.head.seq + 1 && state.tableId === this.latest.tableId;
    if (!followsOn || state.accessStamp !== this.#rules.stamp) return;
    // Its snapshot is from when its statement began, and can be older than the last reading. The next one settles it.
    if (servingOf(state) !== servingOf(this.latest)) return;
    this.#stores.events.remember(events);
    // A reading that this overtakes gets its head, so must know its records too.
    this.#stores.invalidations.add(events.map(({ recordId }) => recordId));
    this.#adopt(state, "");
  }

  /** Calls `watcher` after each change of `latest`. Gives the function that stops it. */
  watch(watcher: () => void, reader: { position: number }): () => void {
    this.#watchers.set(watcher, reader);
    return () => this.#watchers.delete(watcher);
  }

  get watcherCount(): number {
    return this.#watchers.size;
  }

  /** How many events the slowest watcher has yet to read. */
  get watcherLag(): number {
    let slowest = this.latest.head.seq;
    for (const { position } of this.#watchers.values()) slowest = Math.min(slowest, position);
    return this.latest.head.seq - slowest;
  }

  async #read(): Promise<ReadState> {
    const known = this.#latest;
    const before = this.#reached;
    const values = [known?.head.seq ?? -1, known?.head.nonce, before?.seq, before?.snapshot];
    // An answer for earlier values only names more records as changed.
    const standing = this.#standing && (await this.#standing(values));
    const reading = standing?.[0] ?? (await onlyRow(this.#stateReader.lookup<StateRow>(READ_STATE, values)));
    if (reading === before) return this.latest;
    const { state: json, continues } = reading;
    const state: FeedState = json === this.#latestJson ? this.latest : JSON.parse(json);
    if (state.accessStamp !== this.#rules.stamp) {
      this.#rules = await this.#rules.reread(this.#stateReader);
      this.#latestJson = "";
      // What is public and whose its rows are must come from one time.
      if (state.accessStamp !== this.#rules.stamp) return this.#read();
    }
    this.#reached = reading;
    // A crash or a failover can lose a version that was seen and not yet published, and give its number to another.
    if (before && reading.server !== before.server) {
      this.#stores = createStores(this.#db, this.#cacheBytes, this.#stores.epoch);
      this.#latestJson = "";
    }
    this.#stores.invalidations.add(changedBetween(before, reading));
    if (json === this.#latestJson) return this.latest;
    if (known && (!continues || state.tableId !== known.tableId)) {
      this.#stores = createStores(this.#db, this.#cacheBytes, known.epoch + 1);
    } else if (state.head.seq < (this.#latest?.head.seq ?? 0)) {
      // The publisher overtook this reading. Either snapshot can be the older, and must not decide on later events.
      if (servingOf(state) !== servingOf(this.latest)) return this.#read();
      return this.#adopt({ ...state, head: this.latest.head }, "");
    }
    return this.#adopt(state, json);
  }

  #adopt(state: FeedState, json: string): ReadState {
    // New stores, because loads that are under way would put erased values back into a cache that was only cleared.
    if (this.#latest && state.redactions !== this.#latest.redactions) {
      this.#stores = createStores(this.#db, this.#cacheBytes, this.#stores.epoch);
    }
    if (state.sourcesStamp !== this.#latest?.sourcesStamp) this.#stores.invalidations.add([SOURCES]);
    const hidden = JSON.stringify([state.privateSubjects, state.disabledAt, state.accessStamp]);
    this.#latest = { ...state, ...this.#stores, accessRules: this.#rules, tracked: this.tracked, hidden };
    this.#latestJson = json;
    for (const watcher of this.#watchers.keys()) watcher();
    return this.#latest;
  }
}

function createStores(db: Reader, cacheBytes: number, epoch: number) {
  const cache = new Cache(cacheBytes);
  const invalidations = new InvalidationLog();
  const versions = new VersionStore(db, cache, invalidations);
  return {
    db,
    sharedDb: db,
    versions,
    versionStore: versions,
    events: new EventStore(db, cache),
    cache,
    invalidations,
    epoch,
  };
}
