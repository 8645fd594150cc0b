/** Bounds an `LRUCache` by its number of entries. Its own `max` would allocate room for them all at the start. */
export const atMost = (entries: number) => ({ maxSize: entries, sizeCalculation: () => 1 });
