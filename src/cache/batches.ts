import DataLoader from "dataloader";

/** Joins the lists of keys that are asked for at one time into one load, in which each key comes once. */
export function inBatches<Key, Value>(
  nameOf: (key: Key) => string,
  load: (keys: Key[]) => Promise<Value[]>,
): (keys: Key[]) => Promise<Value[]> {
  const loader = new DataLoader<Key[], Value[]>(
    async (lists) => {
      const unique: Key[] = [];
      const places = new Map<string, number>();
      function placeOf(key: Key): number {
        const name = nameOf(key);
        const place = places.get(name) ?? unique.push(key) - 1;
        places.set(name, place);
        return place;
      }
      const placed = lists.map((keys) => keys.map(placeOf));
      const values = await load(unique);
      return placed.map((list) => list.map((place) => values[place] as Value));
    },
    { cache: false, maxBatchSize: 1_000 },
  );
  return (keys) => loader.load(keys);
}
