import { type FieldPolicy, pagination } from "./apollo-pagination.ts";
import type { StoreObject } from "./pages.ts";
import { type CachedTable, factsWith } from "./table-facts.ts";

/** Merges each item into the stored one with the same key. By position, two rules could become one. */
const mergedByKey = (key: string): FieldPolicy<StoreObject[]> => ({
  merge(existing, incoming, { mergeObjects }) {
    const stored = new Map(existing?.map((item) => [item[key], item]));
    return incoming.map((item) => {
      const known = key in item && stored.get(item[key]);
      return known ? mergeObjects(known, item) : item;
    });
  },
});

/** Options for Apollo's `InMemoryCache`. Pass `trackedTables` to read rows of tracked tables. */
export function apolloCacheConfig(tables: readonly CachedTable[] = []) {
  const { connections, possibleTypes, valueLists, valueTypes } = factsWith(tables);
  const typePolicies: Record<string, { merge?: true; fields: Record<string, object> }> = {};
  function setField(type: string, field: string, policy: object): void {
    typePolicies[type] ??= { fields: {} };
    typePolicies[type].fields[field] = policy;
  }
  for (const type of valueTypes) typePolicies[type] = { merge: true, fields: {} };
  for (const { type, field, key } of valueLists) setField(type, field, mergedByKey(key));
  for (const { type, field, keyArgs } of connections) setField(type, field, pagination(keyArgs));
  return { possibleTypes, typePolicies };
}
