import { pagination } from "./graphcache-pagination.ts";
import { type CachedTable, factsWith, introspectionWith } from "./table-facts.ts";

/** Options for Graphcache's `cacheExchange`. Pass `trackedTables` to read rows of tracked tables. */
export function graphcacheConfig(tables: readonly CachedTable[] = []) {
  const { connections, valueTypes } = factsWith(tables);
  const resolvers: Record<string, Record<string, ReturnType<typeof pagination>>> = {};
  for (const { type, field, keyArgs } of connections) {
    resolvers[type] = { ...resolvers[type], [field]: pagination(keyArgs) };
  }
  // With only `possibleTypes`, Graphcache writes the fields of fragments that do not apply, as undefined.
  return {
    schema: introspectionWith(tables),
    keys: Object.fromEntries(valueTypes.map((type) => [type, () => null])),
    resolvers,
  };
}
