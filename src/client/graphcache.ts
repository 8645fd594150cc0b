import { connections, introspection, valueTypes } from "./generated/cache-facts.ts";
import { pagination } from "./graphcache-pagination.ts";

/** Options for Graphcache's `cacheExchange`. */
export function graphcacheConfig() {
  const resolvers: Record<string, Record<string, ReturnType<typeof pagination>>> = {};
  for (const { type, field, keyArgs } of connections) {
    resolvers[type] = { ...resolvers[type], [field]: pagination(keyArgs) };
  }
  // With only `possibleTypes`, Graphcache writes the fields of fragments that do not apply, as undefined.
  return { schema: introspection, keys: Object.fromEntries(valueTypes.map((type) => [type, () => null])), resolvers };
}
