import { onlyRow, type Reader } from "../db/sql.ts";
import { VersionCache, VersionStore } from "../history/version-store.ts";
import { createEventCache, EventStore } from "./event-store.ts";
import type { Publication } from "./publish.ts";
import { type FeedState, STATE_SQL } from "./state.ts";
import type { View } from "./view.ts";

const READ_STATE = `SELECT ${STATE_SQL}::text AS state,
    $1 < feed.base_seq OR $2 = CASE $1 WHEN feed.base_seq THEN feed.base_nonce
      ELSE (SELECT nonce FROM tidemark.event WHERE seq = $1) END AS continues
  FROM tidemark.feed`;

/** A node's window on the database: the latest view, the caches behind it, and word of each change. */
export class Views {
  readonly #db: Reader;
  readonly #cacheBytes: number;
  #stores: ReturnType<typeof createStores>;
  #latest: View | undefined;
  #latestJson = "";
  #reading: Promise<unknown> = Promise.resolve();
  #nextReading: Promise<View> | undefined;
  readonly #watchers = new Set<() => void>();

  constructor(db: Reader, cacheBytes: number) {
    this.#db = db;
    this.#cacheBytes = cacheBytes;
    this.#stores = createStores(db, cacheBytes, 0);
  }

  /** The last view that was read. There is one once `fresh` has answered. */
  get latest(): View {
    return this.#latest as View;
  }

  /**
   * A view read after this call, so it holds every write and event that the caller can have seen on any
   * node. Callers that arrive during one reading share the next.
   */
  fresh(): Promise<View> {
    if (this.#nextReading) return this.#nextReading;
    const reading = this.#reading.then(() => {
      this.#nextReading = undefined;
      return this.#read();
    });
    this.#reading = reading.catch(() => {});
    this.#nextReading = reading;
    return reading;
  }

  /** Takes in what this node's own publisher wrote, which saves reading it back. */
  receive({ events, state }: Publication): void {
    const followsOn = events[0]?.seq === this.latest.head.seq + 1 && state.tableId === this.latest.tableId;
    if (!followsOn) return;
    for (const event of events) this.#stores.eventCache.set(event.seq, event);
    this.#adopt(state, "");
  }

  /** Calls `watcher` after each change of `latest`. Gives the function that stops it. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  get watcherCount(): number {
    return this.#watchers.size;
  }

  async #read(): Promise<View> {
    const known = this.#latest;
    const { state: json, continues } = await onlyRow(
      this.#db.lookup<{ state: string; continues: boolean | null }>(READ_STATE, [
        known?.head.seq ?? -1,
        known?.head.nonce,
      ]),
    );
    if (json === this.#latestJson) return this.latest;
    const state: FeedState = JSON.parse(json);
    if (known && (!continues || state.tableId !== known.tableId)) {
      this.#stores = createStores(this.#db, this.#cacheBytes, known.epoch + 1);
    } else if (state.head.seq < (this.#latest?.head.seq ?? 0)) {
      // The publisher overtook this reading.
      return this.latest;
    }
    return this.#adopt(state, json);
  }

  #adopt(state: FeedState, json: string): View {
    this.#latest = { ...state, ...this.#stores };
    this.#latestJson = json;
    for (const watcher of this.#watchers) watcher();
    return this.#latest;
  }
}

function createStores(db: Reader, cacheBytes: number, epoch: number) {
  const eventCache = createEventCache(Math.floor(cacheBytes / 4));
  const versions = new VersionStore(db, new VersionCache(Math.floor((cacheBytes * 3) / 4)));
  return { db, versions, events: new EventStore(db, eventCache), eventCache, epoch };
}
