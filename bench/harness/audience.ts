import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Subscriber } from "./subscriber.ts";

const SUBSCRIPTION = `subscription ($filter: ChangeFilter, $after: String) {
  changes(filter: $filter, after: $after) {
    seq cursor type subjectId version occurredAt changes { field before after } summary { title { en } status closesAt }
  }
}`;
const CONNECTING_AT_ONCE = 250;
const SAMPLE_SIZE = 10;
const PATIENCE_MS = 300_000;

export interface Variables {
  filter?: { topics: string[] };
  after?: string;
}

/** One record's part of a write, which sets its issuer. */
export interface Written {
  id: string;
  issuer: string;
  title: string;
  topics: string[];
}

const wants = ({ filter }: Variables, { topics }: Written) =>
  !filter || topics.some((topic) => filter.topics.includes(topic));

/** Many subscribers to one server. */
export class Audience {
  total = 0;
  onResult?: (subscriber: Subscriber) => void;
  readonly #variables: Variables[];
  readonly #subscribers: Subscriber[] = [];
  #waiting?: { total: number; resolve(): void; reject(error: Error): void };
  #failure?: Error;

  constructor(variables: Variables[]) {
    this.#variables = variables;
  }

  async join(url: string): Promise<void> {
    const listener = {
      onResult: (subscriber: Subscriber) => {
        this.onResult?.(subscriber);
        if (++this.total === this.#waiting?.total) this.#waiting.resolve();
      },
      onFailure: (error: Error) => {
        this.#failure ??= error;
        this.#waiting?.reject(error);
      },
    };
    const everyNth = Math.ceil(this.#variables.length / SAMPLE_SIZE);
    const joinOneByOne = async () => {
      for (let next = this.#subscribers.length; next < this.#variables.length; next = this.#subscribers.length) {
        const payload = { query: SUBSCRIPTION, variables: this.#variables[next] };
        const subscriber = new Subscriber(new URL(url), payload, next % everyNth === 0, listener);
        this.#subscribers.push(subscriber);
        await subscriber.subscribed;
      }
    };
    const joined = Promise.all(Array.from({ length: CONNECTING_AT_ONCE }, joinOneByOne));
    await Promise.race([joined, this.reach(Infinity)]).finally(() => this.#waiting?.resolve());
  }

  /** The protocol does not say when a subscription has begun, so this writes until all have heard, then forgets it. */
  async awaitAttention(writeToAll: () => Promise<unknown>): Promise<void> {
    for (let attempt = 0; this.#subscribers.some(({ count }) => !count); attempt++) {
      assert(attempt < 50, this.#failure ?? "Some subscribers hear nothing.");
      await writeToAll();
      for (let before = -1; before !== this.total; await sleep(500)) before = this.total;
    }
    this.#forget();
  }

  /** How many deliveries a write is due. */
  deliveriesOf(written: Written[]): number {
    if (!this.#variables[0]?.filter) return written.length * this.#variables.length;
    return written.reduce((sum, one) => sum + this.#variables.filter((variables) => wants(variables, one)).length, 0);
  }

  async reach(total: number): Promise<void> {
    if (this.#failure) throw this.#failure;
    if (this.total >= total) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve, reject) => {
      this.#waiting = { total, resolve, reject };
      timer = setTimeout(() => reject(new Error(`Only ${this.total} of ${total} deliveries came.`)), PATIENCE_MS);
    }).finally(() => clearTimeout(timer));
  }

  /** Fails unless all got their number of events, and the sample got the right ones in order. Then starts afresh. */
  check(written: Written[]): void {
    this.#subscribers.forEach(({ count, messages }, index) => {
      const expected = written.filter((one) => wants(this.#variables[index] as Variables, one));
      assert.equal(count, expected.length, "A subscriber got too many or too few events.");
      if (!messages) return;
      const events = messages.map((message) => JSON.parse(message).payload.data.changes);
      assert(
        events.every(({ seq }, place) => !place || seq > events[place - 1].seq),
        "Events came out of order.",
      );
      assert.deepEqual(
        events.map(({ subjectId, changes, summary }) => [subjectId, changes[0].after, summary.title.en]).sort(),
        expected.map(({ id, issuer, title }) => [id, issuer, title]).sort(),
      );
    });
    this.#forget();
  }

  #forget(): void {
    this.total = 0;
    for (const subscriber of this.#subscribers) {
      subscriber.count = 0;
      subscriber.messages?.splice(0);
    }
  }

  async leave(): Promise<void> {
    for (const subscriber of this.#subscribers) subscriber.close();
  }
}
