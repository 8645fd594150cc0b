import type { Quotas } from "../access/quotas.ts";
import type { Tally } from "../access/tally.ts";
import type { Session } from "./sessions.ts";

/**
 * graphql-ws runs the protocol, and would serialise every result for every subscriber. So it gets a stream with no
 * results, which only says when the operation ends, and `run` sends them. `onEnd` is called once, from either side.
 */
export function lifetimeOf(run: () => Promise<void>, onEnd: () => void): AsyncIterableIterator<never> {
  let isOver = false;
  function end() {
    if (!isOver) onEnd();
    isOver = true;
    return { done: true, value: undefined } as const;
  }
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () => run().finally(end).then(end),
    return: async () => end(),
  };
}

/** Takes up to `wanted` events from a session's quota, and gives their number. Refuses when none is left. */
export function allowanceOf(quotas: Quotas, session: Session): (wanted: number) => number | Promise<number> {
  function take(tally: Tally, wanted: number): number {
    tally.check(session.caller);
    const allowed = Math.min(wanted, tally.remaining(session.caller));
    quotas.add(tally, allowed);
    return allowed;
  }
  return (wanted) => {
    const tally = quotas.tallyOf(session.caller);
    if (!tally) return wanted;
    return tally instanceof Promise ? tally.then((read) => take(read, wanted)) : take(tally, wanted);
  };
}
