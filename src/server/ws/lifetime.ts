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
