import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { TidemarkError } from "../errors.ts";
import { atMost } from "../runtime/lru.ts";
import { unauthenticated } from "./caller.ts";
import { LIMITS } from "./limits.ts";

const MINUTE_MS = 60_000;

/** Counts and logs wrong keys by address, and slows down guessing. */
export class WrongKeys {
  readonly #log: Logger;
  readonly #counts = new LRUCache<string, { wrong: number }>({ ...atMost(100_000), ttl: MINUTE_MS });
  /** Spares a caller whose key has worked before from a guesser who shares its address. */
  readonly #accepted = new LRUCache<string, true>(atMost(10_000));

  constructor(log: Logger) {
    this.#log = log;
  }

  /**
   * Compares a key with one that a person chose, which could be guessed. Both are given as hashes, so the time that it
   * takes tells nothing. An address that is past the limit is told of no match.
   */
  matches(address: string, hash: string, chosenHash: string | undefined): boolean {
    if (hash !== chosenHash) return false;
    const pair = `${hash} ${address}`;
    if (this.#accepted.get(pair)) return true;
    if ((this.#counts.get(address)?.wrong ?? 0) >= LIMITS.wrongKeys) return false;
    this.#accepted.set(pair, true);
    return true;
  }

  /** Counts a wrong key, and gives the error for it. */
  refuse(address: string, why = "This key is not valid. Check that it was copied whole."): TidemarkError {
    let count = this.#counts.get(address);
    if (!count) {
      count = { wrong: 0 };
      this.#counts.set(address, count);
    }
    if (++count.wrong === 1) this.#log.warn({ address }, "wrong key");
    if (count.wrong <= LIMITS.wrongKeys) return unauthenticated(why);
    if (count.wrong === LIMITS.wrongKeys + 1)
      this.#log.warn({ address }, "too many wrong keys; the address is throttled");
    const retryAfter = Math.max(1, Math.ceil(this.#counts.getRemainingTTL(address) / 1000));
    const message = `This address has sent over ${LIMITS.wrongKeys} wrong keys in a minute. Try again in ${retryAfter} s.`;
    return new TidemarkError("RATE_LIMITED", message, { retryAfter });
  }
}
