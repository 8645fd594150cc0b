/** What a look-up earns, towards storing one more entry in a full cache. */
const CREDIT = { hit: 1 / 8, miss: 1 / 32, most: 10_000 };

/**
 * Decides for one kind of entry whether to store those that were missing. Storing takes time, and pushes others out. So
 * of a kind that is seldom found again, as in a crawl or with far more data than cache, only some are stored.
 */
export class Admission {
  #credit = 0;

  admits({ isFull }: { isFull: boolean }, hits: number, misses: number): boolean {
    this.#credit = Math.min(this.#credit + hits * CREDIT.hit + misses * CREDIT.miss, CREDIT.most);
    if (!isFull) return true;
    if (this.#credit < misses) return false;
    this.#credit -= misses;
    return true;
  }
}
