import { lookup } from "node:dns/promises";
import { LRUCache } from "lru-cache";
import { atMost } from "../../runtime/lru.ts";
import type { Resolve } from "./addresses.ts";

const SLOW_MS = 1_000;

/**
 * Node looks up two names at a time for the whole process, and cannot cancel either. So a name is asked for once
 * however many wait for it, and names that were slow last time take turns, which leaves room for all others.
 */
export function fairResolver(resolve: Resolve): Resolve {
  const running = new Map<string, ReturnType<Resolve>>();
  const slowNames = new LRUCache<string, true>(atMost(10_000));
  let lastSlow: Promise<unknown> = Promise.resolve();

  function timed(name: string) {
    const startedAt = performance.now();
    return resolve(name).finally(() => {
      running.delete(name);
      slowNames.set(name, performance.now() - startedAt > SLOW_MS || undefined);
    });
  }

  return (name) => {
    let answer = running.get(name);
    if (answer) return answer;
    if (slowNames.has(name)) {
      answer = lastSlow.then(() => timed(name));
      lastSlow = answer.catch(() => {});
    } else answer = timed(name);
    running.set(name, answer);
    return answer;
  };
}

export const systemResolver = fairResolver((name) => lookup(name, { all: true }));
