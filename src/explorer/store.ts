import { useLayoutEffect, useState } from "preact/hooks";

/** A value that the whole page shares. A component that calls `use` is drawn again when it is set. */
export function createStore<Value>(value: Value) {
  const listeners = new Set<(value: Value) => void>();
  return {
    get: () => value,
    set(next: Value) {
      value = next;
      for (const listener of listeners) listener(value);
    },
    use() {
      const [, listener] = useState(value);
      useLayoutEffect(() => {
        listeners.add(listener);
        return () => void listeners.delete(listener);
      }, []);
      return value;
    },
  };
}
