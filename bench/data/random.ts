export type Random = ReturnType<typeof seeded>;

/** A 32-bit counter through an integer hash, so that neighbouring seeds give unrelated draws. */
export function seeded(seed: number) {
  const mix = (value: number) => {
    const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return (twice ^ (twice >>> 16)) >>> 0;
  };
  let counter = mix(seed);
  const fraction = () => mix(++counter) / 2 ** 32;
  const below = (limit: number) => Math.floor(fraction() * limit);
  const pick = <Item>(items: readonly Item[]) => items[below(items.length)] as Item;
  return {
    fraction,
    below,
    pick,
    /** Distinct items, sorted. */
    some(items: readonly string[], count: number) {
      const chosen = new Set<string>();
      while (chosen.size < count) chosen.add(pick(items));
      return [...chosen].sort();
    },
  };
}
