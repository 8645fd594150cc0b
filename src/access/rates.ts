import { LRUCache } from "lru-cache";
import { TidemarkError } from "../errors.ts";
import { atMost } from "../runtime/lru.ts";
import type { Caller } from "./caller.ts";
import { LIMITS } from "./limits.ts";

const MINUTE_MS = 60_000;

interface Bucket {
  requests: number;
  at: number;
  /** What the last large body was charged. A request is not refused for the debt of its own body. */
  forBody: number;
}

function refusal({ plan, requestsPerMinute: rate }: Caller, { requests }: Bucket): TidemarkError {
  const retryAfter = Math.ceil(((1 - requests) * 60) / (rate as number));
  const message = `The plan ${plan} allows ${rate} requests a minute, and a large one counts as several. Try again in ${retryAfter} s.`;
  return new TidemarkError("RATE_LIMITED", message, { retryAfter });
}

/** A bucket for each account, which holds a minute's requests and refills evenly. Each node has its own. */
export class Rates {
  readonly #buckets = new LRUCache<string, Bucket>(atMost(100_000));

  /** Counts one request, or refuses it. On a socket, its message has been charged already. */
  take(caller: Caller, from?: "socket"): void {
    const bucket = this.#refilled(caller);
    if (!bucket) return;
    if (!from) bucket.forBody = 0;
    if (bucket.requests + bucket.forBody < 1) throw refusal(caller, bucket);
    bucket.requests--;
  }

  /** Counts more for a request that was let in. The caller's next ones wait for it, a minute at most. */
  charge(caller: Caller, requests: number): void {
    const bucket = requests > 0 && this.#refilled(caller);
    if (bucket) bucket.requests = Math.max(bucket.requests - requests, 1 - (caller.requestsPerMinute as number));
  }

  /** Counts a large body before it is parsed. */
  chargeForBody(caller: Caller, bytes: number): void {
    const bucket = bytes >= LIMITS.bytesPerRequest && this.#refilled(caller);
    if (!bucket) return;
    if (bucket.requests < 0) throw refusal(caller, bucket);
    bucket.forBody = Math.floor(bytes / LIMITS.bytesPerRequest);
    this.charge(caller, bucket.forBody);
  }

  /** Counts a socket's message, which has arrived whole before it is known to be a request. */
  chargeForMessage(caller: Caller, bytes: number): void {
    const bucket = this.#refilled(caller);
    if (!bucket) return;
    const requests = Math.floor(bytes / LIMITS.bytesPerRequest);
    bucket.forBody = bucket.requests < 1 ? 0 : requests;
    this.charge(caller, requests);
  }

  /** Refuses more work for a request that was let in together with others, which have since used up the rate. */
  checkNotOverdrawn(caller: Caller): void {
    const bucket = this.#refilled(caller);
    if (bucket && bucket.requests + bucket.forBody < 0) throw refusal(caller, bucket);
  }

  #refilled({ account, requestsPerMinute: rate }: Caller): Bucket | undefined {
    if (rate === null) return undefined;
    const now = performance.now();
    let bucket = this.#buckets.get(account);
    if (!bucket) {
      bucket = { requests: rate, at: now, forBody: 0 };
      this.#buckets.set(account, bucket);
    }
    bucket.requests = Math.min(rate, bucket.requests + ((now - bucket.at) * rate) / MINUTE_MS);
    bucket.at = now;
    return bucket;
  }
}
