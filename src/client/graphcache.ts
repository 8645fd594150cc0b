import { connections, introspection, valueTypes } from "./generated/cache-facts.ts";

/** As much of Graphcache's `Resolver` as is used here. */
type Resolver = (parent: never, args: never, cache: never, info: never) => unknown;

/** `relayPagination` never finds a page that was fetched with no arguments, so that one is read as it was stored. */
function pagination<Given extends Resolver>(joinPages: Given): Given {
  const resolve = (
    parent: never,
    args: object,
    cache: { resolve(entity: string, field: string): unknown },
    info: { parentKey: string; fieldName: string },
  ) =>
    Object.keys(args).length
      ? joinPages(parent, args as never, cache as never, info as never)
      : cache.resolve(info.parentKey, info.fieldName);
  return resolve as Resolver as Given;
}

/** Options for Graphcache's `cacheExchange`. Takes `relayPagination` of `@urql/exchange-graphcache/extras`. */
export function graphcacheConfig<Given extends Resolver>(relayPagination: () => Given) {
  const resolvers: Record<string, Record<string, Given>> = {};
  for (const { type, field } of connections) {
    resolvers[type] = { ...resolvers[type], [field]: pagination(relayPagination()) };
  }
  // With only `possibleTypes`, Graphcache writes the fields of fragments that do not apply, as undefined.
  return { schema: introspection, keys: Object.fromEntries(valueTypes.map((type) => [type, () => null])), resolvers };
}
