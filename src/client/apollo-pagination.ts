import { type Connection, chainOf, findPage, joined, type Page, type PageArguments } from "./pages.ts";

interface Options {
  args: PageArguments | null;
  mergeObjects<Value>(existing: Value, incoming: Value): Value;
}

/** As much of Apollo's `FieldPolicy` as is used here. */
export interface FieldPolicy<Stored, Value = Stored> {
  keyArgs?: string[] | false;
  read?(existing: Stored | undefined, options: Options): Value | undefined;
  merge(existing: Stored | undefined, incoming: Value, options: Options): Stored;
}

/**
 * Joins the pages of a connection. Unlike Apollo's `relayStylePagination`, it joins `nodes` too, and never answers for
 * a cursor or a page size that was not fetched.
 */
export const pagination = (keyArgs: string[]): FieldPolicy<Page[], Connection> => ({
  keyArgs: keyArgs.length ? keyArgs : false,
  read(pages = [], { args }) {
    const start = findPage(pages, args ?? {});
    return start && joined(chainOf(pages, start).map(({ connection }) => connection));
  },
  merge(pages = [], incoming, { args, mergeObjects }) {
    const stored = findPage(pages, args ?? {});
    const hasItems = incoming.nodes || incoming.edges;
    // New items make the old ones out of date, and the pages that were fetched from them.
    const { nodes, edges, ...rest } = stored?.connection ?? {};
    const connection: Connection = hasItems ? rest : { ...stored?.connection };
    for (const [name, value] of Object.entries(incoming)) {
      const isObject = typeof value === "object" && !Array.isArray(value);
      connection[name] = isObject && value && connection[name] ? mergeObjects(connection[name], value) : value;
    }
    const replaced = stored && hasItems ? chainOf(pages, stored) : [stored];
    return [...pages.filter((page) => !replaced.includes(page)), { args: args ?? {}, connection }];
  },
});
