/** Consecutive items of an array that is too long to hold. */
export interface Part {
  length: number;
  /** `toKeep` says that the items will stay in memory. */
  read(toKeep: boolean): unknown[];
}

const partReaders = new WeakMap<unknown[], () => Iterable<unknown[]>>();

/** The items of any array, in order. Those of a lazy one do not stay in memory. */
export const inParts = (array: unknown[]): Iterable<unknown[]> => partReaders.get(array)?.() ?? [array];

/**
 * An array that reads a part when one of its items is first used, so a mapping can treat a file of any size as plain
 * data. Such a part is cached, since the mapping may change its items.
 */
export function lazyArray(given: Part[]): unknown[] {
  let length = 0;
  const parts = given.map((part) => {
    length += part.length;
    return { ...part, start: length - part.length, items: undefined as unknown[] | undefined };
  });
  const cached = (part: (typeof parts)[number]) => (part.items ??= part.read(true));
  const whole: unknown[] = [];
  let isWhole = false;

  function filled() {
    if (!isWhole) for (const items of parts.map(cached)) for (const item of items) whole.push(item);
    isWhole = true;
    return whole;
  }

  const isIndex = (key: string | symbol) => !isWhole && typeof key === "string" && /^\d+$/.test(key) && +key < length;

  function get(key: string | symbol) {
    if (key === "length" && !isWhole) return length;
    const part = isIndex(key) && parts.findLast(({ start }) => start <= Number(key));
    return part ? cached(part)[Number(key) - part.start] : Reflect.get(whole, key);
  }

  const array = new Proxy(whole, {
    get: (_, key) => get(key),
    has: (_, key) => isIndex(key) || key in whole,
    ownKeys: () => Reflect.ownKeys(filled()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(filled(), key),
    set: (_, key, value) => Reflect.set(filled(), key, value),
    defineProperty: (_, key, descriptor) => Reflect.defineProperty(filled(), key, descriptor),
    deleteProperty: (_, key) => Reflect.deleteProperty(filled(), key),
    preventExtensions: () => Reflect.preventExtensions(filled()),
  });
  partReaders.set(array, function* () {
    if (isWhole) yield whole;
    else for (const part of parts) yield part.items ?? part.read(false);
  });
  return array;
}
