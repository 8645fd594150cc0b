import { figure, LIMITS, tooComplex } from "../access/limits.ts";
import type { TidemarkError } from "../errors.ts";
import { MAX_RECORD_BYTES } from "../records/fields.ts";

/** What one request may have on its way from the database. A record's size is known only once it is here. */
export const LOADING_BYTES = 100_000_000;

type Maybe<Value> = Value | Promise<Value>;

/** What one execution has read and served. It stops the execution before that gets too much. */
export class Reading {
  /** The records that count towards the quota. */
  served = 0;
  /** Of the records that it touched, each as often as it did. */
  bytes = 0;
  refusal: TidemarkError | undefined;
  readonly #servedPages = new Set<object>();
  readonly #held = new Set<object>();
  #heldBytes = 0;
  #itemsLeft: number;
  #room = LOADING_BYTES;
  readonly #waiting: (() => void)[] = [];
  #nextWaiting = 0;

  /** Each alias may repeat a field of every item of a list. */
  constructor(aliases: number) {
    this.#itemsLeft = LIMITS.listItems / (1 + aliases);
  }

  /** Runs a load when it is its turn, and counts what it gives: a record, a page or nothing. */
  load<Value>(start: () => Maybe<Value>, expectedBytes = MAX_RECORD_BYTES): Maybe<Value> {
    if (this.refusal) throw this.refusal;
    if (this.#room <= 0) {
      return new Promise((resolve, reject) =>
        this.#waiting.push(() => {
          try {
            resolve(this.load(start, expectedBytes));
          } catch (error) {
            reject(error);
          }
        }),
      );
    }
    const loading = start();
    if (!(loading instanceof Promise)) return this.#hold(loading);
    this.#room -= expectedBytes;
    return loading.then(
      (value) => {
        try {
          return this.#hold(value);
        } finally {
          this.#release(expectedBytes);
        }
      },
      (error) => {
        this.#release(expectedBytes);
        throw error;
      },
    );
  }

  /** Counts a page's items once, however often they are selected. */
  serve<Item>(page: { nodes: Item[] }): Item[] {
    if (!this.#servedPages.has(page)) this.served += page.nodes.length;
    this.#servedPages.add(page);
    return page.nodes;
  }

  /** Counts the items of a list inside a record. */
  list<Items>(items: Items): Items {
    this.#itemsLeft -= (items as unknown[] | undefined)?.length ?? 0;
    if (this.#itemsLeft < 0) this.#refuse("The lists in the response would be too long");
    if (this.refusal) throw this.refusal;
    return items;
  }

  #hold<Value>(value: Value): Value {
    const page = value as { nodes?: { size?: number }[]; size?: number } | null | undefined;
    for (const record of page?.nodes ?? (page ? [page] : [])) {
      const { size = 0 } = record;
      this.bytes += size;
      if (this.#held.size < this.#held.add(record).size) this.#heldBytes += size;
    }
    if (this.#heldBytes > LIMITS.responseBytes) {
      this.#refuse(`The request reads over ${figure(LIMITS.responseBytes)} bytes of records`);
    }
    if (this.refusal) throw this.refusal;
    return value;
  }

  #release(expectedBytes: number): void {
    this.#room += expectedBytes;
    while (this.#room > 0 && this.#nextWaiting < this.#waiting.length) this.#waiting[this.#nextWaiting++]?.();
  }

  #refuse(cause: string): void {
    this.refusal ??= tooComplex(`${cause}. Ask for smaller pages, or use fewer aliases.`);
  }
}
