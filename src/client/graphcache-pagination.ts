import { type Connection, chainOf, findPage, joined, type StoreObject } from "./pages.ts";

/** As much of Graphcache's `Cache` as is used here. */
export interface Cache {
  resolve(entity: string, field: string): unknown;
  keyOfField(field: string, args?: object | null): string | null;
  inspectFields(entity: string): { fieldName: string; fieldKey: string; arguments: StoreObject | null }[];
}

const PAGE_INFO = ["__typename", "startCursor", "endCursor", "hasPreviousPage", "hasNextPage"];

function readPage(cache: Cache, link: string): Connection {
  const links = (field: string) => cache.resolve(link, field) as string[] | undefined;
  const info = cache.resolve(link, "pageInfo") as string | undefined;
  return {
    nodes: links("nodes")?.map((__ref) => ({ __ref })),
    edges: links("edges")?.map((edge) => ({
      link: edge,
      cursor: cache.resolve(edge, "cursor") as string | undefined,
      node: { __ref: cache.resolve(edge, "node") ?? edge },
    })),
    pageInfo: info ? Object.fromEntries(PAGE_INFO.map((field) => [field, cache.resolve(info, field)])) : undefined,
  };
}

const fieldsOf = ({ nodes, edges, pageInfo }: Connection) =>
  Object.entries({ nodes, edges, ...pageInfo }).flatMap(([name, value]) => (value === undefined ? [] : name));

/**
 * Joins the pages of a connection. Unlike Graphcache's `relayPagination`, it never answers for a list, a cursor or a
 * page size that was not fetched.
 */
export const pagination =
  (keyArgs: string[]) =>
  (_parent: unknown, args: StoreObject, cache: Cache, info: { parentKey: string; fieldName: string }) => {
    const { parentKey, fieldName } = info;
    const listOf = (given: StoreObject) =>
      cache.keyOfField(fieldName, Object.fromEntries(keyArgs.map((name) => [name, given[name] ?? null])));
    const pages = cache.inspectFields(parentKey).flatMap((field) => {
      const given = field.arguments ?? {};
      if (field.fieldName !== fieldName || listOf(given) !== listOf(args)) return [];
      const link = cache.resolve(parentKey, field.fieldKey);
      return typeof link === "string" ? { args: given, link, connection: readPage(cache, link) } : [];
    });
    const start = findPage(pages, args);
    if (!start) return undefined;
    // Graphcache reads what the result lacks from the first page, so only pages that lack nothing of it are joined.
    const wanted = fieldsOf(start.connection);
    const alike = pages.filter(({ connection }) => wanted.every((name) => fieldsOf(connection).includes(name)));
    const chain = chainOf(alike, start);
    if (chain.length === 1) return start.link;
    const { nodes, edges, pageInfo } = joined(chain.map(({ connection }) => connection));
    return {
      __typename: cache.resolve(start.link, "__typename") as string,
      nodes: start.connection.nodes && nodes?.map(({ __ref }) => __ref as string),
      edges: edges?.map((edge) => (edge as { link: string }).link),
      pageInfo,
    };
  };
