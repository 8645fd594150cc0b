export type Maybe<Value> = Value | Promise<Value>;

/**
 * Lets a page skip the items that were served before. In their place it gets stand-ins, which have an item's `size`
 * and its position in the feed and nothing else. A key with no name is always loaded.
 */
export type Shortcut = <Key, Item extends object>(
  keys: Key[],
  nameOf: (key: Key) => string | number | undefined,
  load: (keys: Key[], options: { remember: boolean }) => Maybe<Item[]>,
) => Maybe<Item[]>;

export const noShortcut: Shortcut = (keys, _, load) => load(keys, { remember: true });

/** An item for each key, from a cache or else from one load. Synchronous when nothing has to be waited for. */
export function filled<Key, Item>(
  keys: Key[],
  cached: (key: Key) => Item | undefined,
  load: (missing: Key[]) => Maybe<(Item | null)[]>,
): Maybe<Item[]> {
  const found = keys.map(cached);
  if (!found.includes(undefined)) return found as Item[];
  return Promise.resolve(load(keys.filter((_, index) => !found[index]))).then((loaded) => {
    let next = 0;
    return found.map((item) => item ?? (loaded[next++] as Item));
  });
}
