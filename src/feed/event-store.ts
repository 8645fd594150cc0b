import { millisecondsSql, packedSql, textsSql } from "../db/packed.ts";
import type { Reader } from "../db/sql.ts";
import { type Cache, OBJECT_BYTES } from "../history/cache.ts";
import { lookupFor } from "../history/page-size.ts";
import { filled, type Maybe } from "../history/shortcut.ts";
import type { Removal } from "../history/version.ts";
import { type Instant, instantAt } from "../records/time.ts";
import type { FeedEvent } from "./event.ts";
import { resyncRequired } from "./position.ts";

const EVENTS = `SELECT ${packedSql(
  "seq",
  "version",
  millisecondsSql("published_at"),
  textsSql("record_id", "nonce", "subject", "cause", "removal", "canonical_id", "tidemark.iso(occurred_at)"),
  "array_to_json(categories)",
  "changes",
  "coalesce(summary, 'null')",
)} AS facts, array_to_json(tags)::text AS tags FROM tidemark.event`;

const IN_LIST = `${EVENTS} WHERE seq = ANY ($1)`;
const IN_RANGE = `${EVENTS} WHERE seq BETWEEN $1 AND $2`;

type Texts = [string, string, string, string, Removal | null, string | null, Instant];
type Facts = [number, number, number, Texts, string[], FeedEvent["changes"], FeedEvent["summary"]];

/** What only filters and sync passes read is decoded when they do. */
class StoredEvent implements FeedEvent {
  readonly seq: number;
  readonly version: number;
  readonly recordId: string;
  readonly nonce: string;
  readonly subject: string;
  readonly cause: string;
  readonly removal: Removal | null;
  readonly canonicalId: string | null;
  readonly categories: string[];
  readonly changes: FeedEvent["changes"];
  readonly summary: FeedEvent["summary"];
  readonly occurredAt: Instant;
  readonly size: number;
  cursor: string | undefined;
  private readonly publishedAtMs: number;
  private storedTags: string | string[];

  constructor({ facts, tags }: { facts: string; tags: string }) {
    const [seq, version, publishedAt, texts, categories, changes, summary]: Facts = JSON.parse(facts);
    this.seq = seq;
    this.version = version;
    [this.recordId, this.nonce, this.subject, this.cause, this.removal, this.canonicalId, this.occurredAt] = texts;
    this.categories = categories;
    this.changes = changes;
    this.summary = summary;
    this.size = facts.length + tags.length;
    this.publishedAtMs = publishedAt;
    this.storedTags = tags;
  }

  get publishedAt(): Instant {
    return instantAt(this.publishedAtMs);
  }

  get tags(): string[] {
    if (typeof this.storedTags === "string") this.storedTags = JSON.parse(this.storedTags) as string[];
    return this.storedTags;
  }
}

export class EventStore {
  readonly #db: Reader;
  readonly #cache: Cache;
  /** Subscribers that stand at one position ask for the same events at once. */
  readonly #loading = new Map<string, Promise<FeedEvent[]>>();

  constructor(db: Reader, cache: Cache) {
    this.#db = db;
    this.#cache = cache;
  }

  /** Published events, in the order asked, which is that of the feed or its reverse. */
  getMany(seqs: number[], { remember = true } = {}): Maybe<FeedEvent[]> {
    const cached = (seq: number) => this.#cache.get<FeedEvent>(seq);
    return filled(seqs, cached, (missing) => this.#loadOnce(missing, remember));
  }

  remember(events: FeedEvent[]): void {
    for (const event of events) this.#cache.set(event.seq, event, event.size + OBJECT_BYTES);
  }

  #loadOnce(seqs: number[], remember: boolean): Promise<FeedEvent[]> {
    const [first, last] = [seqs[0], seqs.at(-1)] as [number, number];
    const isRange = Math.abs(last - first) === seqs.length - 1;
    const name = isRange ? `${first} ${last}` : `{${seqs}}`;
    const load = async () => {
      const lookup = lookupFor(this.#db, seqs.length)<{ facts: string; tags: string }>;
      const rows = await (isRange
        ? lookup(
            IN_RANGE,
            [first, last].sort((a, b) => a - b),
          )
        : lookup(IN_LIST, [name]));
      if (rows.length < seqs.length) throw resyncRequired("The events after this cursor are no longer retained.");
      const events = rows.map((row) => new StoredEvent(row)).sort((a, b) => (a.seq - b.seq) * (last - first));
      if (remember) this.remember(events);
      return events;
    };
    const loading = this.#loading.get(name) ?? load().finally(() => this.#loading.delete(name));
    this.#loading.set(name, loading);
    return loading;
  }
}
