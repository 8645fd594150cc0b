import { millisecondsSql, packedSql, textsSql } from "../db/packed.ts";
import type { Reader } from "../db/sql.ts";
import { type Cache, OBJECT_BYTES } from "../history/cache.ts";
import { DEFAULT_PAGE_SIZE, lookupFor, MAX_PAGE_BYTES } from "../history/page-size.ts";
import { filled, type Maybe } from "../history/shortcut.ts";
import type { Removal } from "../history/version.ts";
import { type Instant, instantAt } from "../records/time.ts";
import { BOUNDED_CHANGES_SQL } from "./bounded-changes-sql.ts";
import type { FeedEvent } from "./event.ts";
import { resyncRequired } from "./position.ts";

/** Enough for a page and the look past its end. */
export const EVENTS_AT_ONCE = DEFAULT_PAGE_SIZE + 1;
/** A larger event first comes as an outline, so that a load of events of unknown size is no larger than a page. */
const SMALL_BYTES = Math.floor(MAX_PAGE_BYTES / EVENTS_AT_ONCE);

// An event that was stored without its size is measured, unless unpacking it would take long. Then it is taken to
// fill a page.
const SIZE = `coalesce(size, CASE WHEN pg_column_size(changes) > 200000 THEN ${MAX_PAGE_BYTES}
  ELSE octet_length(concat(changes, summary, tags)) END)`;

const factsSql = (changes: string, summary: string) =>
  packedSql(
    "seq",
    "version",
    millisecondsSql("published_at"),
    textsSql("record_id", "nonce", "subject", "cause", "removal", "canonical_id", "tidemark.iso(occurred_at)"),
    "array_to_json(categories)",
    changes,
    `coalesce(${summary}, 'null')`,
  );

const ifSmall = (value: string) => `CASE WHEN bytes <= ${SMALL_BYTES} THEN ${value} END`;

const eventsSql = (condition: string) =>
  `SELECT ${factsSql(`coalesce(${ifSmall("changes")}, '[]')`, ifSmall("summary"))} AS facts,
     ${ifSmall("array_to_json(tags)::text")} AS tags, bytes AS size
   FROM (SELECT *, ${SIZE} AS bytes FROM tidemark.event WHERE ${condition} OFFSET 0) event`;

const IN_LIST = eventsSql("seq = ANY ($1)");
const IN_RANGE = eventsSql("seq BETWEEN $1 AND $2");
const WHOLE = `SELECT ${factsSql(BOUNDED_CHANGES_SQL, "summary")} AS facts, array_to_json(tags)::text AS tags, size
  FROM tidemark.event WHERE seq = ANY ($1)`;

interface EventRow {
  facts: string;
  /** Null for an outline. */
  tags: string | null;
  size: number | null;
}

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
  readonly isOutline: boolean;
  cursor: string | undefined;
  private readonly publishedAtMs: number;
  private storedTags: string | string[];

  constructor({ facts, tags, size }: EventRow) {
    const [seq, version, publishedAt, texts, categories, changes, summary]: Facts = JSON.parse(facts);
    this.seq = seq;
    this.version = version;
    [this.recordId, this.nonce, this.subject, this.cause, this.removal, this.canonicalId, this.occurredAt] = texts;
    this.categories = categories;
    this.changes = changes;
    this.summary = summary;
    this.size = size ?? facts.length + (tags?.length ?? 0);
    this.isOutline = tags === null;
    this.publishedAtMs = publishedAt;
    this.storedTags = tags ?? [];
  }

  get publishedAt(): Instant {
    return instantAt(this.publishedAtMs);
  }

  get tags(): string[] {
    if (typeof this.storedTags === "string") this.storedTags = JSON.parse(this.storedTags) as string[];
    return this.storedTags;
  }
}

/** Whether an event lacks its changes, summary and tags, which `EventStore.complete` loads. */
export const isOutline = (event: FeedEvent) => event instanceof StoredEvent && event.isOutline;

export class EventStore {
  readonly #db: Reader;
  readonly #cache: Cache;
  /** Subscribers that stand at one position ask for the same events at once. */
  readonly #loading = new Map<string, Promise<FeedEvent[]>>();

  constructor(db: Reader, cache: Cache) {
    this.#db = db;
    this.#cache = cache;
  }

  /** Published events, in the order asked, which is that of the feed or its reverse. A large one may be an outline. */
  getMany(seqs: number[], { remember = true } = {}): Maybe<FeedEvent[]> {
    const cached = (seq: number) => this.#cache.get<FeedEvent>(seq);
    return filled(seqs, cached, (missing) => this.#loadOnce(missing, remember));
  }

  /** The same events, with each outline replaced by the whole. The caller has checked their sizes. */
  complete(events: FeedEvent[]): Maybe<FeedEvent[]> {
    if (!events.some(isOutline)) return events;
    return filled(
      events,
      (event) => (isOutline(event) ? undefined : event),
      (outlines) => {
        const seqs = outlines.map(({ seq }) => seq);
        return this.#share(`whole ${seqs}`, seqs, true, () => this.#db.lookup(WHOLE, [seqs]));
      },
    );
  }

  remember(events: FeedEvent[]): void {
    for (const event of events) this.#cache.set(event.seq, event, (isOutline(event) ? 0 : event.size) + OBJECT_BYTES);
  }

  #loadOnce(seqs: number[], remember: boolean): Promise<FeedEvent[]> {
    const [first, last] = [seqs[0], seqs.at(-1)] as [number, number];
    const isRange = Math.abs(last - first) === seqs.length - 1;
    const name = isRange ? `${first} ${last}` : `{${seqs}}`;
    const lookup = lookupFor(this.#db, seqs.length)<EventRow>;
    return this.#share(name, seqs, remember, () =>
      isRange ? lookup(IN_RANGE, [Math.min(first, last), Math.max(first, last)]) : lookup(IN_LIST, [name]),
    );
  }

  #share(name: string, seqs: number[], remember: boolean, fetch: () => Promise<EventRow[]>): Promise<FeedEvent[]> {
    const load = async () => {
      const rows = await fetch();
      if (rows.length < seqs.length) throw resyncRequired("The events after this cursor are no longer retained.");
      const direction = (seqs.at(-1) as number) - (seqs[0] as number);
      const events = rows.map((row) => new StoredEvent(row)).sort((a, b) => (a.seq - b.seq) * direction);
      if (remember) this.remember(events);
      return events;
    };
    const loading = this.#loading.get(name) ?? load().finally(() => this.#loading.delete(name));
    this.#loading.set(name, loading);
    return loading;
  }
}
