import { setImmediate as nextTurn } from "node:timers/promises";

/** Each call gets a reading that began after it. Calls that arrive during one reading share the next. */
export function coalesce<Result>(read: () => Promise<Result>): () => Promise<Result> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<Result> | undefined;
  return () => {
    if (next) return next;
    // Waits for the rest of this turn of the event loop, whose callers would otherwise need a second reading.
    next = current
      .then(() => nextTurn())
      .then(() => {
        next = undefined;
        return read();
      });
    current = next.catch(() => {});
    return next;
  };
}
