import { setTimeout as sleep } from "node:timers/promises";
import { isOutage } from "../../db/failures.ts";
import { TidemarkError } from "../../errors.ts";
import type { EventKey, FeedEvent } from "../event.ts";
import { resyncRequired } from "../position.ts";
import type { Selection } from "../selection.ts";
import type { Sight, View } from "../state/read-state.ts";
import type { Views } from "../state/tracker.ts";
import { startOf } from "./locate.ts";
import type { FeedArguments } from "./page.ts";
import { type Extent, loadEvents, readEvents, select } from "./read.ts";

const BATCH_SIZE = 100;
const RETRY_MS = 500;

/** Some events, with the view and the rights that they were read through. */
export interface Batch extends Sight {
  keys: EventKey[];
}

/**
 * A reader of the feed that waits at its end. It holds a position and nothing else, so backlog and live
 * events come the same way and a slow reader only falls behind.
 */
export class Follower {
  position: number;
  readonly #views: Views;
  readonly #selection: Selection;
  readonly #extent: Extent;
  readonly #start: Pick<View, "epoch"> & Pick<Sight, "isAdmin">;
  readonly #unwatch: () => void;
  #wake: (() => void) | undefined;
  isClosed = false;

  static async start(views: Views, sight: Sight, args: FeedArguments, withVersions: boolean): Promise<Follower> {
    const { filter, since, after } = args;
    const selection = select(sight, filter, since);
    const position = await startOf(sight, after ?? undefined, selection.since, sight.view.head);
    return new Follower(views, sight, selection, { size: BATCH_SIZE, withVersions, db: sight.view.db }, position);
  }

  private constructor(views: Views, { view, isAdmin }: Sight, selection: Selection, extent: Extent, position: number) {
    this.position = position;
    this.#views = views;
    this.#selection = selection;
    this.#extent = extent;
    this.#start = { epoch: view.epoch, isAdmin };
    this.#unwatch = views.watch(() => this.#wake?.(), this);
  }

  /** The next events, once there are any. Undefined after `close`. */
  async next(): Promise<Batch | undefined> {
    while (!this.isClosed) {
      const view = this.#views.latest;
      this.#checkEpoch(view);
      if (this.position < view.base.seq) throw resyncRequired("This subscription fell behind the retained events.");
      if (this.position >= view.head.seq) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
        continue;
      }
      const range = { after: this.position, through: view.head.seq };
      const sight = { view, isAdmin: this.#start.isAdmin };
      const { rows: keys, hasMore } = await this.outlast(() => readEvents(sight, this.#selection, range, this.#extent));
      if (this.#isOutdated(sight)) continue;
      this.position = hasMore ? (keys.at(-1) as EventKey).seq : range.through;
      if (keys.length && !this.isClosed) return { keys, view, isAdmin: sight.isAdmin };
    }
    return undefined;
  }

  /** Goes back to before the rest of its last batch, if the caller may now see more or less of that. */
  takesBack(rest: Batch): boolean {
    const isOutdated = this.#isOutdated(rest);
    if (isOutdated) this.position = (rest.keys[0] as EventKey).seq - 1;
    return isOutdated;
  }

  /** A read can last as long as an outage, and what it found may have been hidden meanwhile. */
  #isOutdated({ view, isAdmin }: Sight): boolean {
    return !isAdmin && this.#views.latest.hidden !== view.hidden;
  }

  /** Runs a read, and again until the database is back if it is away, so that an outage ends no subscription. */
  outlast<Result>(read: () => Result | Promise<Result>): Result | Promise<Result> {
    const result = read();
    return result instanceof Promise ? result.catch((error) => this.#retry(read, error)) : result;
  }

  async #retry<Result>(read: () => Result | Promise<Result>, firstError: unknown): Promise<Result> {
    let failure = firstError;
    while (isOutage(failure) && !this.isClosed) {
      await sleep(RETRY_MS);
      try {
        this.#checkEpoch(await this.#views.fresh());
        return await read();
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }

  #checkEpoch({ epoch }: View): void {
    if (epoch === this.#start.epoch) return;
    throw new TidemarkError("UNAVAILABLE", "The database was restored. Subscribe again from your cursor.");
  }

  /** GraphQL takes a subscription's source as an iterable. The server reads it by batch, through `next`. */
  async *[Symbol.asyncIterator](): AsyncGenerator<FeedEvent> {
    try {
      for (let batch = await this.next(); batch; batch = await this.next()) {
        yield* await loadEvents(batch, batch.keys, { remember: true });
      }
    } finally {
      this.close();
    }
  }

  close(): void {
    this.isClosed = true;
    this.#unwatch();
    this.#wake?.();
  }
}
