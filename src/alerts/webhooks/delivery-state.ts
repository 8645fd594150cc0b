import { type Instant, instantAt } from "../../records/time.ts";
import type { Outcome } from "./http-client.ts";
import type { Message } from "./payload.ts";
import type { Attempt, Progress } from "./progress.ts";
import { afterFailure } from "./retries.ts";

/** Kept apart, so that a busy endpoint's successes do not push its failures out. */
const KEPT = { successes: 10, failures: 20 };

export const NO_FAILURES = { failures: 0, failingSince: null, nextAttemptAt: null };

export const HEALTHY = { ...NO_FAILURES, status: "ACTIVE", lastError: null } as const;

/** One webhook's progress in memory, and every way that it moves. */
export class DeliveryState {
  readonly #progress: Omit<Progress, "attempts">;
  readonly #attempts: Record<keyof typeof KEPT, Attempt[]>;
  /** Counts, to tell what is unsaved. */
  readonly #made: { changes: number; attempts: number };
  #saved: { changes: number; attempts: number };

  constructor({ attempts, ...progress }: Progress) {
    this.#progress = progress;
    this.#made = { changes: 0, attempts: attempts[0]?.number ?? 0 };
    this.#saved = { ...this.#made };
    this.#attempts = {
      successes: attempts.filter(({ error }) => !error),
      failures: attempts.filter(({ error }) => error),
    };
  }

  get now(): Readonly<Omit<Progress, "attempts">> {
    return this.#progress;
  }

  get isSaved(): boolean {
    return this.#saved.changes === this.#made.changes;
  }

  /** What to save, and what to call once it is. */
  snapshot(): { progress: Partial<Progress>; onSaved(): void } {
    const made = { ...this.#made };
    const { successes, failures } = this.#attempts;
    const latestFirst = () => [...successes, ...failures].sort((a, b) => b.number - a.number);
    return {
      progress: { ...this.#progress, attempts: made.attempts > this.#saved.attempts ? latestFirst() : undefined },
      onSaved: () => {
        this.#saved = made;
      },
    };
  }

  attempted({ id, count }: Message, { status, error }: Outcome, at: number): void {
    const kind = error ? "failures" : "successes";
    const kept = this.#attempts[kind];
    kept.unshift({
      number: ++this.#made.attempts,
      at,
      messageId: id,
      events: count,
      status,
      error,
      durationMs: Date.now() - at,
    });
    if (kept.length > KEPT[kind]) kept.pop();
    this.#made.changes++;
  }

  /** All through this cursor was delivered, or is not for this webhook. */
  advance(cursor: string): void {
    const progress = this.#progress;
    if (progress.status !== "ACTIVE" || progress.openBatch) this.#set({ ...HEALTHY, openBatch: null });
    if (progress.cursor !== cursor) this.#made.changes++;
    progress.cursor = cursor;
  }

  openBatch(count: number): void {
    this.#set({ openBatch: count });
  }

  fail(outcome: Outcome, count: number): void {
    const failures = this.#progress.failures + 1;
    const failingSince: Instant = this.#progress.failingSince ?? instantAt(Date.now());
    const next = afterFailure(outcome, failures, Date.now() - Date.parse(failingSince));
    this.#set({ failures, failingSince, openBatch: count });
    if ("pause" in next) this.pause(next.pause);
    else {
      const nextAttemptAt = instantAt(Date.now() + Math.ceil(next.waitMs));
      this.#set({ status: "RETRYING", nextAttemptAt, lastError: outcome.error });
    }
  }

  pause(reason: string): void {
    this.#set({ status: "PAUSED", nextAttemptAt: null, lastError: reason });
  }

  block(reason: string): void {
    this.#set({ status: "BLOCKED", nextAttemptAt: null, lastError: reason });
  }

  unblock(): void {
    if (this.#progress.status !== "BLOCKED") return;
    this.#set(this.#progress.failures ? { status: "RETRYING" } : HEALTHY);
  }

  #set(changes: Partial<Progress>): void {
    const keys = Object.keys(changes) as (keyof Omit<Progress, "attempts">)[];
    if (keys.some((key) => changes[key] !== this.#progress[key])) this.#made.changes++;
    Object.assign(this.#progress, changes);
  }
}
