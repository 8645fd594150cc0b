import { type ErrorCode, TidemarkError } from "../errors.ts";

export interface RetryOptions {
  /** How many `UNAVAILABLE` failures in a row to sit out. Waiting for a rate or a quota does not count. */
  retries?: number;
  /** Called before each wait. */
  onRetry?(error: TidemarkError, waitMs: number): void;
  signal?: AbortSignal;
}

/** Another node, or another moment, may not meet the same bug. */
const INTERNAL_RETRIES = 3;
const FIRST_WAIT_MS = 250;
const LONGEST_BACKOFF_MS = 10_000;
/** A quota may reset in a month, which overflows a timer, and the plan may be raised before then. */
const LONGEST_WAIT_MS = 3_600_000;

export const hasCode = (error: unknown, ...codes: ErrorCode[]): error is TidemarkError =>
  error instanceof TidemarkError && codes.includes(error.code);

export function sleep(ms: number, signal?: AbortSignal) {
  return new Promise<void>((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** Spaces out the attempts at one task. */
export class Backoff {
  readonly #options: RetryOptions;
  #waits = 0;
  #outages = 0;
  #bugs = 0;

  constructor(options: RetryOptions) {
    this.#options = options;
  }

  /** Waits until another attempt is due, or throws the error if none can help. */
  async after(error: unknown) {
    const { retries = Infinity, onRetry, signal } = this.#options;
    if (!hasCode(error, "UNAVAILABLE", "INTERNAL", "RATE_LIMITED", "QUOTA_EXCEEDED")) throw error;
    if (error.code === "UNAVAILABLE" && this.#outages++ >= retries) throw error;
    if (error.code === "INTERNAL" && this.#bugs++ >= Math.min(retries, INTERNAL_RETRIES)) {
      const message = `${error.message} Gave up after ${this.#bugs === 1 ? "one try" : `${this.#bugs} tries`}.`;
      throw new TidemarkError(error.code, message, error.extensions);
    }
    // The jitter keeps the clients of a restarted server from all returning at once.
    const backoffMs = Math.min(FIRST_WAIT_MS * 2 ** this.#waits++, LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
    const askedMs = Number(error.extensions.retryAfter) * 1000 || 0;
    const waitMs = Math.ceil(Math.min(Math.max(backoffMs, askedMs), LONGEST_WAIT_MS));
    onRetry?.(error, waitMs);
    await sleep(waitMs, signal);
  }

  reset() {
    this.#waits = this.#outages = this.#bugs = 0;
  }
}

export async function retrying<Result>(options: RetryOptions, attempt: () => Promise<Result>): Promise<Result> {
  const backoff = new Backoff(options);
  while (true) {
    try {
      return await attempt();
    } catch (error) {
      await backoff.after(error);
    }
  }
}
