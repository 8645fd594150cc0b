import { type Instant, instantAt } from "../../records/time.ts";
import type { Outcome } from "./http-client.ts";
import type { Message } from "./payload.ts";
import type { Attempt, Progress } from "./progress.ts";
import { afterFailure } from "./retries.ts";

/** Kept apart, so that a busy endpoint's successes do not push its failures out. */
const KEPT = { successes: 10, failures: 20 };

export const HEALTHY = {
  status: "ACTIVE",
  failures: 0,
  failingSince: null,
  nextAttemptAt: null,
  lastError: null,
} as const;

/** One webhook's progress in memory, and every way that it moves. */
export class DeliveryState {
  readonly #progress: Omit<Progress, "attempts">;
  readonly #attempts: Record<keyof typeof KEPT, Attempt[]>;
  /** Counts of changes, to tell what is unsaved. */
  readonly #made = { changes: 0, attempts: 0 };
  #saved = { ...this.#made };

  constructor({ attempts, ...progress }: Progress) {
    this.#progress = progress;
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
    const latestFirst = () => [...successes, ...failures].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
    return {
      progress: { ...this.#progress, attempts: made.attempts > this.#saved.attempts ? latestFirst() : undefined },
      onSaved: () => {
        this.#saved = made;
      },
    };
  }

  attempted({ id, count }: Message, { status, error }: Outcome, startedAt: number): void {
    const kind = error ? "failures" : "successes";
    const attempt = { messageId: id, events: count, status: status ?? null, error: error ?? null };
    const kept = this.#attempts[kind];
    if (kept.unshift({ at: instantAt(startedAt), ...attempt, durationMs: Date.now() - startedAt }) > KEPT[kind])
      kept.pop();
    this.#made.attempts = ++this.#made.changes;
  }

  /** All through this cursor was delivered, or is not for this webhook. */
  advance(cursor: string): void {
    this.#set({ ...HEALTHY, cursor, openBatch: null });
  }

  openBatch(count: number): void {
    this.#set({ openBatch: count });
  }

  fail(outcome: Outcome): void {
    const failures = this.#progress.failures + 1;
    const failingSince: Instant = this.#progress.failingSince ?? instantAt(Date.now());
    const next = afterFailure(outcome, failures, Date.now() - Date.parse(failingSince));
    this.#set({ failures, failingSince });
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
