import type { Reader } from "../../db/sql.ts";

const HEADS = `SELECT id, head_number AS number FROM tidemark.saved_search WHERE id = ANY ($1)`;

interface Waiter {
  searchId: string;
  number: number;
  wake(): void;
}

/** The readers that wait at the end of their searches' matches. One statement finds those that have more to read. */
export class Waiters {
  /** Changes when any search may have new matches. Take it before a read, and give it to `wait` afterwards. */
  stamp = "";
  readonly #waiting = new Set<Waiter>();

  get count(): number {
    return this.#waiting.size;
  }

  /** Resolves when the search may have a match after `number`, or is gone, or the signal aborts. */
  wait(searchId: string, number: number, stamp: string, signal: AbortSignal): Promise<void> {
    if (stamp !== this.stamp || signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = () => {
        this.#waiting.delete(waiter);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      const waiter = { searchId, number, wake };
      this.#waiting.add(waiter);
      signal.addEventListener("abort", wake);
    });
  }

  async review(db: Reader, stamp: string): Promise<void> {
    if (stamp === this.stamp) return;
    this.stamp = stamp;
    const waiting = [...this.#waiting];
    if (!waiting.length) return;
    const ids = [...new Set(waiting.map(({ searchId }) => searchId))];
    // If it fails, all of them look for themselves.
    const rows = await db.lookup<{ id: string; number: number }>(HEADS, [ids]).catch(() => []);
    const heads = new Map(rows.map(({ id, number }) => [id, number]));
    for (const { searchId, number, wake } of waiting) if (heads.get(searchId) !== number) wake();
  }
}
