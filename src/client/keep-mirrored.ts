import { latestCursor } from "./cursor.ts";
import { follow } from "./follow.ts";
import { NextChangeDocument } from "./generated/graphql.ts";
import { type MirrorOptions, type MirrorReport, mirror } from "./mirror.ts";
import { Backoff, hasCode, retrying, sleep } from "./retry.ts";

export interface KeepMirroredOptions extends MirrorOptions {
  /** The pause after each pass, in which a burst of changes gathers into one. 1 s by default. */
  pauseMs?: number;
}

/** Waits until the feed has an event past `after` that may concern the copy. */
async function nextChange(options: MirrorOptions, after: string) {
  const events = follow({
    ...options,
    after,
    store: undefined,
    filter: { subjects: [options.subject], sources: options.filter?.sources },
    subscription: NextChangeDocument,
    onState: (state) => state.status === "waiting" && options.onRetry?.(state.error, state.waitMs),
  });
  try {
    for await (const _ of events) break;
  } catch (error) {
    // The next pass is told the same, and acts on it.
    if (!hasCode(error, "RESYNC_REQUIRED")) throw error;
  }
}

/** With no limit on retries, a request never ends in `UNAVAILABLE`, so that comes from the store. */
async function despiteStoreOutages(options: MirrorOptions): Promise<MirrorReport> {
  for (const backoff = new Backoff(options); ; ) {
    try {
      return await mirror(options);
    } catch (error) {
      if (options.retries !== Infinity || !hasCode(error, "UNAVAILABLE")) throw error;
      await backoff.after(error);
    }
  }
}

/** Runs `mirror` now and after every change, and yields each report. Aborting `signal` ends the loop. */
export async function* keepMirrored(given: KeepMirroredOptions): AsyncGenerator<MirrorReport, void> {
  const options = { ...given, retries: given.retries ?? Infinity };
  const { signal, pauseMs = 1000 } = options;
  try {
    while (true) {
      // Read before the pass, so that a change made during it brings on the next.
      const before = await retrying(options, () => latestCursor(options));
      yield await despiteStoreOutages(options);
      await sleep(pauseMs, signal);
      await nextChange(options, before);
    }
  } catch (error) {
    if (!signal?.aborted || error !== signal.reason) throw error;
  }
}
