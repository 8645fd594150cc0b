import { LRUCache } from "lru-cache";
import { Admission } from "../../cache/admission.ts";
import { type Cache, KEY_BYTES, OBJECT_BYTES } from "../../cache/cache.ts";
import { filled, filledWith, type LoadOptions, type MaybePromise } from "../../cache/items.ts";
import { onlyRow, type Reader } from "../../db/sql.ts";
import { lookupFor } from "../../paging/page-size.ts";
import { InFlight } from "../../runtime/in-flight.ts";
import { atMost } from "../../runtime/lru.ts";
import { getOrAdd } from "../../runtime/memo.ts";
import { EVENT_PARTS, type EventKey, type EventOutline, type EventPart, type FeedEvent, isWhole } from "../event.ts";
import { resyncRequired } from "../position.ts";
import { type EventsRow, eventsOf, eventsSql, LARGE_EVENTS_SQL, type OfVersions } from "./event-sql.ts";

/** Keys are cached with their neighbours, so that a page takes a few look-ups and not one for each event. */
type KeyBlock = (EventKey | undefined)[];
const KEYS_IN_BLOCK = 16;
const blockNameOf = (seq: number) => -1 - Math.floor(seq / KEYS_IN_BLOCK);

/** What a query reads of events. */
export interface EventReads {
  parts: readonly EventPart[];
  /** Set if it reads their snapshots: the top-level fields that those can do without, as a Postgres array. */
  snapshotsWithout?: string;
}

const statementsFor = (parts: readonly EventPart[], ofVersions: OfVersions, ...lastValues: string[]) => ({
  inList: eventsSql("seq = ANY ($1)", "$2::text[]", parts, ofVersions),
  inRange: eventsSql("seq BETWEEN $1 AND $2", "$3::text[]", parts, ofVersions),
  lastValues,
});

type Statements = ReturnType<typeof statementsFor>;

const WHOLE = statementsFor(EVENT_PARTS, "nothing");

export class EventStore {
  readonly #db: Reader;
  readonly #cache: Cache;
  readonly #alone: Statements;
  readonly #withVersions: Statements;
  readonly #narrower = new LRUCache<string, EventStore>(atMost(100));
  readonly #keyAdmission = new Admission();
  /** Subscribers that stand at one position ask for the same events at once. They share the list, so each gets a copy. */
  readonly #loading = new InFlight<string, Promise<readonly EventOutline[]>>();

  constructor(db: Reader, cache: Cache, { parts, snapshotsWithout }: EventReads = { parts: EVENT_PARTS }) {
    this.#db = db;
    this.#cache = cache;
    this.#alone = statementsFor(parts, "nothing");
    this.#withVersions = snapshotsWithout
      ? statementsFor(parts, "snapshot", snapshotsWithout)
      : statementsFor(parts, "size");
  }

  /** A store that loads just this of an event, unless it caches it. It shares this one's cache. */
  reading(reads: EventReads): EventStore {
    const name = `${reads.parts} ${reads.snapshotsWithout}`;
    return getOrAdd(this.#narrower, name, () => new EventStore(this.#db, this.#cache, reads));
  }

  cached(seq: number): EventOutline | undefined {
    return this.#cache.get(seq);
  }

  /** The keys of published events. One that had to be loaded is the event itself, which spares loading it again. */
  keysOf(seqs: number[], withVersions = false): MaybePromise<EventKey[]> {
    let name: number | undefined;
    let block: KeyBlock | undefined;
    const found = seqs.map((seq) => {
      if (name !== blockNameOf(seq)) {
        name = blockNameOf(seq);
        block = this.#cache.get(name);
      }
      return block?.[seq % KEYS_IN_BLOCK];
    });
    const missing = seqs.filter((_, index) => !found[index]);
    const isAdmitted = this.#keyAdmission.admits(this.#cache, seqs.length - missing.length, missing.length);
    if (!missing.length) return found as EventKey[];
    // The few keys that a full cache has of a page would only call for a second load.
    const loadsAll = !isAdmitted && 2 * missing.length > seqs.length;
    return this.#loadOnce(withVersions ? this.#withVersions : this.#alone, loadsAll ? seqs : missing).then((events) => {
      if (isAdmitted && !this.#cache.isOff) for (const event of events) this.#rememberKey(event);
      else for (const key of events as readonly EventKey[]) key.isUncached = true;
      return loadsAll ? [...events] : filledWith(found, events);
    });
  }

  #rememberKey({ seq, nonce, subject, recordId, version, size, versionSize }: EventOutline): void {
    const name = blockNameOf(seq);
    const known = this.#cache.get<KeyBlock>(name);
    const block = known ?? new Array(KEYS_IN_BLOCK);
    if (!known) this.#cache.set(name, block, KEYS_IN_BLOCK * KEY_BYTES);
    block[seq % KEYS_IN_BLOCK] ??= { seq, nonce, subject, recordId, version, size, versionSize, result: undefined };
  }

  /** Published events, in the order asked, which is that of the feed or its reverse. A large one may be an outline. */
  getMany(seqs: number[], { remember }: LoadOptions = { remember: true }): MaybePromise<EventOutline[]> {
    const cached = (seq: number) => this.#cache.get<EventOutline>(seq);
    return filled(seqs, cached, (missing) => this.#loadOnce(remember ? WHOLE : this.#alone, missing));
  }

  /** The same events, with each outline replaced by the whole. The caller has checked their sizes. */
  complete(events: EventOutline[]): MaybePromise<FeedEvent[]> {
    return filled(
      events,
      (event) => (isWhole(event) ? event : undefined),
      (outlines) => {
        const seqs = outlines.map(({ seq }) => seq);
        const fetch = () => this.#db.lookup<EventsRow>(LARGE_EVENTS_SQL, [seqs]);
        return this.#share(`large ${seqs}`, seqs, true, fetch) as Promise<readonly FeedEvent[]>;
      },
    );
  }

  remember(events: EventOutline[]): void {
    if (this.#cache.isOff) return;
    for (const event of events) {
      this.#cache.set(event.seq, event, (isWhole(event) ? event.size : 0) + OBJECT_BYTES);
      this.#rememberKey(event);
    }
  }

  #loadOnce(statements: Statements, seqs: number[]): Promise<readonly EventOutline[]> {
    const [first, last] = [seqs[0], seqs.at(-1)] as [number, number];
    const isRange = Math.abs(last - first) === seqs.length - 1;
    const name = isRange ? `${first} ${last}` : `{${seqs}}`;
    const lookup = lookupFor(this.#db, seqs.length)<EventsRow>;
    const isCached = statements === WHOLE;
    return this.#share(isCached ? `whole ${name}` : name, seqs, isCached, () =>
      isRange
        ? lookup(statements.inRange, [Math.min(first, last), Math.max(first, last), ...statements.lastValues])
        : lookup(statements.inList, [name, ...statements.lastValues]),
    );
  }

  #share(name: string, seqs: number[], remember: boolean, fetch: () => Promise<EventsRow[]>) {
    const load = async () => {
      const events = eventsOf(await onlyRow(fetch()));
      if (events.length < seqs.length) throw resyncRequired("The events after this cursor are no longer retained.");
      const direction = (seqs.at(-1) as number) - (seqs[0] as number);
      events.sort((a, b) => (a.seq - b.seq) * direction);
      if (remember) this.remember(events);
      return events;
    };
    const known = this.#loading.get(name);
    if (known) return known;
    const loading = load().finally(() => this.#loading.delete(name));
    this.#loading.set(name, loading);
    return loading;
  }
}
