import { LRUCache } from "lru-cache";
import { TidemarkError } from "../errors.ts";
import type { Caller } from "./caller.ts";

const MINUTE_MS = 60_000;

/** A bucket for each account, which holds a minute's requests and refills evenly. Each node has its own. */
export class Rates {
  readonly #buckets = new LRUCache<string, { requests: number; at: number }>({ max: 100_000 });

  /** Counts one request, or refuses it. */
  take({ account, plan, requestsPerMinute: rate }: Caller): void {
    if (rate === null) return;
    const now = performance.now();
    let bucket = this.#buckets.get(account);
    if (!bucket) {
      bucket = { requests: rate, at: now };
      this.#buckets.set(account, bucket);
    }
    bucket.requests = Math.min(rate, bucket.requests + ((now - bucket.at) * rate) / MINUTE_MS);
    bucket.at = now;
    if (bucket.requests < 1) {
      const retryAfter = Math.ceil(((1 - bucket.requests) * 60) / rate);
      const message = `The plan ${plan} allows ${rate} requests a minute. Try again in ${retryAfter} s.`;
      throw new TidemarkError("RATE_LIMITED", message, { retryAfter });
    }
    bucket.requests--;
  }

  /** Counts more for a request that was let in. The caller's next ones wait for it, a minute at most. */
  charge({ account, requestsPerMinute: rate }: Caller, requests: number): void {
    const bucket = this.#buckets.get(account);
    if (bucket && rate !== null) bucket.requests = Math.max(bucket.requests - requests, 1 - rate);
  }
}
