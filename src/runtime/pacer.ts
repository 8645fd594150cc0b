import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";

/** Work shorter than this delays nobody, and earns no pause. */
const SHORT_MS = 5;
const PAUSE_FACTOR = 3;

/** Follows an account's blocking work with a pause, so that a burst of it leaves the event loop to others. */
export class Pacer {
  readonly #resumesAt = new LRUCache<string, number>({ max: 10_000 });

  isPaused(account: string): boolean {
    return this.#msLeft(account) > 0;
  }

  async after<Result>(account: string, start: () => Result): Promise<Awaited<Result>> {
    while (this.isPaused(account)) await sleep(this.#msLeft(account));
    return await start();
  }

  run<Result>(account: string, work: () => Result): Result {
    const start = performance.now();
    try {
      return work();
    } finally {
      const end = performance.now();
      const from = Math.max(end, this.#resumesAt.get(account) ?? 0);
      if (end - start > SHORT_MS) this.#resumesAt.set(account, from + PAUSE_FACTOR * (end - start));
    }
  }

  #msLeft(account: string): number {
    return (this.#resumesAt.get(account) ?? 0) - performance.now();
  }
}
