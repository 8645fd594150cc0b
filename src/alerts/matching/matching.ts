import type { Reader } from "../../db/sql.ts";
import { POLL_MS } from "../../feed/publish/publisher.ts";
import { PollingLoop } from "../../runtime/polling-loop.ts";
import { type MatchingState, matchBatch, type Outcome, readMatchingState } from "./batch.ts";
import { TooManyMatches } from "./judge.ts";
import { SearchIndex } from "./search-index.ts";
import { Waiters } from "./waiters.ts";

export const MATCHES_CHANNEL = "tidemark_matches";

const BATCH_SIZE = 1_000;
/** With no saved search. Saving one wakes every node that can listen. */
const IDLE_MS = 5_000;
const SHORTEST_YIELD_MS = 10;
const LONGEST_YIELD_MS = 1_000;
/** How long matching leaves the processor and the database to the publishing of a large write. */
const LONGEST_DEFERRAL_MS = 30_000;
/** A read waits this long for the matches of what was published before it. */
const CATCH_UP_MS = 2_000;

/** Takes one batch after another, of a size that their matches allow. */
export class BatchRunner {
  readonly index = new SearchIndex();
  #size = BATCH_SIZE;

  async run(db: Reader, state: MatchingState): Promise<Outcome> {
    try {
      const outcome = await matchBatch(db, this.index, state, this.#size);
      this.#size = Math.min(BATCH_SIZE, Math.ceil(this.#size * 1.25));
      return outcome;
    } catch (error) {
      if (!(error instanceof TooManyMatches)) throw error;
      this.#size = Math.ceil(this.#size / 4);
      return this.run(db, state);
    }
  }

  /** Returns once all that was published before the call is matched, by whomever. Gives the matches that it wrote. */
  async runAll(db: Reader): Promise<number> {
    for (let matches = 0; ; ) {
      const state = await readMatchingState(db);
      if (!state.hasSearches) return matches;
      const outcome = await this.run(db, state);
      matches += outcome.matches;
      if (!outcome.leftSome) return matches;
    }
  }
}

/** Turns events and time into matches in the background. Every node runs it, and one that loses a race stands back. */
export class Matching {
  readonly waiters = new Waiters();
  /** As last read. */
  state: MatchingState | undefined;
  /** The matches that this node wrote. */
  written = 0;
  readonly #db: Reader;
  readonly #loop: PollingLoop;
  readonly #catchingUp = new Map<() => void, number>();
  #runner = new BatchRunner();
  #yieldMs = 0;
  #yieldUntil = 0;
  #deferredSince: number | undefined;

  constructor(db: Reader, onError: (error: unknown) => void) {
    this.#db = db;
    this.#loop = new PollingLoop(() => this.#step(), onError);
  }

  /** The events that have yet to be matched. */
  get lag(): number {
    return this.state?.hasSearches ? this.state.headSeq - this.state.seq : 0;
  }

  wake(): void {
    this.#loop.wake();
  }

  onPublished(): void {
    if (this.state?.hasSearches && this.#deferredSince === undefined) this.wake();
  }

  /** Waits a moment for the events up to `seq` to be matched, so that a writer finds its own matches. */
  async catchUp(seq: number): Promise<void> {
    if (this.state?.hasSearches && (this.state.seq >= seq || this.lag > BATCH_SIZE)) return;
    await new Promise<void>((resolve) => {
      const done = () => {
        clearTimeout(timer);
        this.#catchingUp.delete(done);
        resolve();
      };
      const timer = setTimeout(done, CATCH_UP_MS);
      this.#catchingUp.set(done, seq);
      this.wake();
    });
  }

  async stop(): Promise<void> {
    await this.#loop.stop();
    for (const done of this.#catchingUp.keys()) done();
  }

  async #step(): Promise<number> {
    const state = await readMatchingState(this.#db);
    this.state = state;
    for (const [done, seq] of this.#catchingUp) if (state.seq >= seq) done();
    await this.waiters.review(this.#db, state.nonce + state.searchesNonce);
    if (!state.hasSearches) {
      if (this.#runner.index.byId.size) this.#runner = new BatchRunner();
      return IDLE_MS;
    }
    if (this.#defers(state)) return POLL_MS;
    const now = performance.now();
    if (now < this.#yieldUntil && !this.#catchingUp.size) return Math.min(this.#yieldUntil - now, POLL_MS);
    const { result, matches } = await this.#runner.run(this.#db, state);
    this.written += matches;
    if (result === "idle") return POLL_MS;
    this.#yieldMs = result === "lost" ? Math.min(this.#yieldMs * 2 + SHORTEST_YIELD_MS, LONGEST_YIELD_MS) : 0;
    this.#yieldUntil = performance.now() + this.#yieldMs;
    return 0;
  }

  #defers({ isPublishing }: MatchingState): boolean {
    if (this.lag < BATCH_SIZE / 2 || !isPublishing) {
      this.#deferredSince = undefined;
      return false;
    }
    this.#deferredSince ??= performance.now();
    return performance.now() - this.#deferredSince < LONGEST_DEFERRAL_MS;
  }
}
