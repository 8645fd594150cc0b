/**
 * Builds something from as many of the tables as it can be built from, and reports each of the others. Throws only if
 * it cannot be built without tables either.
 */
export function withUsableTables<Table, Built>(
  tables: Table[],
  build: (tables: Table[]) => Built,
  onUnusable: (table: Table, error: unknown) => void,
): Built {
  const usable: Table[] = [];
  let built: Built | undefined;
  // A build takes long, so a faulty table is found by halving.
  function add(some: Table[]): void {
    try {
      built = build([...usable, ...some]);
      usable.push(...some);
    } catch (error) {
      if (!usable.length) built ??= build([]);
      const half = some.length >> 1;
      if (half) for (const part of [some.slice(0, half), some.slice(half)]) add(part);
      else onUnusable(some[0] as Table, error);
    }
  }
  if (tables.length) add(tables);
  return built ?? build([]);
}
