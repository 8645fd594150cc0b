import type { Handle } from "./cache.ts";

export type MaybePromise<Value> = Value | Promise<Value>;

/** Goes on at once if there is nothing to wait for. Most reads are served from memory, and a promise costs more. */
export const andThen = <Value, Result>(
  value: MaybePromise<Value>,
  next: (value: Value) => MaybePromise<Result>,
): MaybePromise<Result> => (value instanceof Promise ? value.then(next) : next(value));

export const allOf = <Value>(values: MaybePromise<Value>[]): MaybePromise<Value[]> =>
  values.some((value) => value instanceof Promise) ? Promise.all(values) : (values as Value[]);

/** Says which event or version is meant, and how large it is, without holding its content. */
export interface ItemKey {
  recordId: string;
  size: number;
  /** To the result that was last found for it. A copy of the key that means another item must leave this out. */
  result?: Handle;
  /** Set if the cache had no room for the key. A query then neither looks for a result of it nor stores one. */
  isUncached?: boolean;
}

export interface LoadOptions {
  /** Whether to cache what is loaded. */
  remember: boolean;
}

/** The items that were found, with those that were not in their places. */
export function filledWith<Item>(found: (Item | undefined)[], missing: readonly (Item | null)[]): Item[] {
  let next = 0;
  return found.map((item) => item ?? (missing[next++] as Item));
}

/** An item for each key, from a cache or else from one load. Synchronous when nothing has to be waited for. */
export function filled<Key, Item>(
  keys: Key[],
  cached: (key: Key) => Item | undefined,
  load: (missing: Key[]) => MaybePromise<readonly (Item | null)[]>,
): MaybePromise<Item[]> {
  const found = keys.map(cached);
  if (!found.includes(undefined)) return found as Item[];
  return andThen(load(keys.filter((_, index) => found[index] === undefined)), (loaded) => filledWith(found, loaded));
}
