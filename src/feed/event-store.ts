import { LRUCache } from "lru-cache";
import type { Reader } from "../db/sql.ts";
import type { FeedEvent } from "./event.ts";
import { resyncRequired } from "./position.ts";

const BY_SEQ = `SELECT seq, nonce, published_at AS "publishedAt", occurred_at AS "occurredAt", record_id AS "recordId",
    version, subject, cause, removal, canonical_id AS "canonicalId", to_json(categories) AS categories,
    to_json(tags) AS tags, changes, summary,
    octet_length(changes::text) + coalesce(octet_length(summary::text), 0) + 400 AS size
  FROM tidemark.event WHERE seq = ANY ($1)`;

export type EventCache = LRUCache<number, FeedEvent>;

/** Events never change, so they are kept by seq and never invalidated. */
export const createEventCache = (maxBytes: number): EventCache =>
  new LRUCache({ maxSize: maxBytes || 1, sizeCalculation: ({ size }) => size + 500 });

export class EventStore {
  readonly #db: Reader;
  readonly #cache: EventCache;
  /** Subscribers that stand at one position ask for the same events at once. */
  readonly #loading = new Map<string, Promise<Map<number, FeedEvent>>>();

  constructor(db: Reader, cache: EventCache) {
    this.#db = db;
    this.#cache = cache;
  }

  /** Published events, in the order asked. */
  getMany(seqs: number[]): FeedEvent[] | Promise<FeedEvent[]> {
    const cached = seqs.map((seq) => this.#cache.get(seq));
    if (!cached.includes(undefined)) return cached as FeedEvent[];
    return this.#load(seqs.filter((_, index) => !cached[index])).then((loaded) =>
      seqs.map((seq, index) => {
        const event = cached[index] ?? loaded.get(seq);
        if (!event) throw resyncRequired("The events after this cursor are no longer retained.");
        return event;
      }),
    );
  }

  #load(seqs: number[]): Promise<Map<number, FeedEvent>> {
    const key = `{${seqs}}`;
    const loading =
      this.#loading.get(key) ??
      this.#db
        .lookup<FeedEvent>(BY_SEQ, [key])
        .then((events) => {
          for (const event of events) this.#cache.set(event.seq, event);
          return new Map(events.map((event) => [event.seq, event]));
        })
        .finally(() => this.#loading.delete(key));
    this.#loading.set(key, loading);
    return loading;
  }
}
