import { lookup } from "node:dns/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { atMost } from "../../runtime/lru.ts";
import type { Resolve } from "./addresses.ts";

const SLOW_MS = 1_000;
const SAVING_WAITS_MS = 5_000;

interface Resolver {
  forSending: Resolve;
  /** Gives no address if there is no answer in time. */
  forSaving: Resolve;
}

/**
 * Node looks up two names at a time for the whole process, and cannot cancel either. So a name is asked for once
 * however many wait for it. Names that were slow last time take turns with those of urls being saved, of which a
 * caller can bring any number. That leaves room for all others, such as the database's.
 */
export function fairResolver(resolve: Resolve, savingWaitsMs = SAVING_WAITS_MS): Resolver {
  const running = new Map<string, ReturnType<Resolve>>();
  const slowNames = new LRUCache<string, true>(atMost(10_000));
  let lastTurn: Promise<unknown> = Promise.resolve();

  function timed(name: string) {
    const startedAt = performance.now();
    return resolve(name).finally(() => slowNames.set(name, performance.now() - startedAt > SLOW_MS || undefined));
  }

  function inTurn(ask: () => ReturnType<Resolve>) {
    const answer = lastTurn.then(ask);
    lastTurn = answer.catch(() => {});
    return answer;
  }

  return {
    forSending(name) {
      let answer = running.get(name);
      if (answer) return answer;
      answer = (slowNames.has(name) ? inTurn(() => timed(name)) : timed(name)).finally(() => running.delete(name));
      running.set(name, answer);
      return answer;
    },
    forSaving(name) {
      let isLate = false;
      const givingUp = sleep(savingWaitsMs, [], { ref: false }).finally(() => {
        isLate = true;
      });
      return Promise.race([inTurn(async () => (isLate ? [] : timed(name))), givingUp]);
    },
  };
}

export const systemResolver = fairResolver((name) => lookup(name, { all: true }));
