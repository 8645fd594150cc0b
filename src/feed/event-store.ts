import type { Reader } from "../db/sql.ts";
import type { Cache } from "../history/cache.ts";
import { filled, type Maybe } from "../history/shortcut.ts";
import type { FeedEvent } from "./event.ts";
import { resyncRequired } from "./position.ts";

const BY_SEQ = `SELECT seq, nonce, published_at AS "publishedAt", occurred_at AS "occurredAt", record_id AS "recordId",
    version, subject, cause, removal, canonical_id AS "canonicalId", to_json(categories) AS categories,
    to_json(tags) AS tags, changes, summary,
    octet_length(changes::text) + coalesce(octet_length(summary::text), 0) + 400 AS size
  FROM tidemark.event WHERE seq = ANY ($1)`;

export class EventStore {
  readonly #db: Reader;
  readonly #cache: Cache;
  /** Subscribers that stand at one position ask for the same events at once. */
  readonly #loading = new Map<string, Promise<FeedEvent[]>>();

  constructor(db: Reader, cache: Cache) {
    this.#db = db;
    this.#cache = cache;
  }

  /** Published events, in the order asked. */
  getMany(seqs: number[], { remember = true } = {}): Maybe<FeedEvent[]> {
    const cached = (seq: number) => this.#cache.get(seq) as FeedEvent | undefined;
    return filled(seqs, cached, (missing) => this.#loadOnce(missing, remember));
  }

  #loadOnce(seqs: number[], remember: boolean): Promise<FeedEvent[]> {
    const list = `{${seqs}}`;
    const loading =
      this.#loading.get(list) ?? this.#load(seqs, list, remember).finally(() => this.#loading.delete(list));
    this.#loading.set(list, loading);
    return loading;
  }

  async #load(seqs: number[], list: string, remember: boolean): Promise<FeedEvent[]> {
    const events = await this.#db.lookup<FeedEvent>(BY_SEQ, [list]);
    if (events.length < seqs.length) throw resyncRequired("The events after this cursor are no longer retained.");
    if (remember) for (const event of events) this.#cache.set(event.seq, event);
    const bySeq = new Map(events.map((event) => [event.seq, event]));
    return seqs.map((seq) => bySeq.get(seq) as FeedEvent);
  }
}
