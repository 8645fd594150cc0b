export type StoreObject = Record<string, unknown>;

export type PageArguments = { first?: number; after?: string; last?: number; before?: string };

export interface Connection extends StoreObject {
  nodes?: StoreObject[];
  edges?: { cursor?: string; node?: StoreObject }[];
  pageInfo?: { startCursor?: string | null; endCursor?: string | null; hasPreviousPage?: boolean };
}

export interface Page {
  args: PageArguments;
  connection: Connection;
}

export const findPage = <Stored extends Page>(pages: Stored[], args: PageArguments) =>
  pages.find((page) =>
    (["first", "after", "last", "before"] as const).every((name) => (page.args[name] ?? null) === (args[name] ?? null)),
  );

/** A page and those that were fetched from its cursors, in the list's order. */
export function chainOf(pages: Page[], start: Page): Page[] {
  const chain = [start];
  const next = (name: "after" | "before", cursor: string | null | undefined) =>
    cursor ? pages.findLast((page) => page.args[name] === cursor && !chain.includes(page)) : undefined;
  const after = ({ connection }: Page) =>
    next("after", connection.pageInfo?.endCursor ?? connection.edges?.at(-1)?.cursor);
  const before = ({ connection }: Page) =>
    next("before", connection.pageInfo?.startCursor ?? connection.edges?.[0]?.cursor);
  for (let page = after(start); page; page = after(page)) chain.push(page);
  for (let page = before(start); page; page = before(page)) chain.unshift(page);
  return chain;
}

/** Undefined unless every page has the list. A record that moved between two fetches comes once. */
function concatenated<Item>(lists: (Item[] | undefined)[], nodeOf: (item: Item) => StoreObject | undefined) {
  if (lists.includes(undefined)) return undefined;
  const seen = new Set<unknown>();
  return (lists as Item[][]).flat().filter((item) => seen.size < seen.add(nodeOf(item)?.__ref ?? item).size);
}

const nodesOf = ({ nodes, edges }: Connection) =>
  nodes ?? (edges?.every(({ node }) => node) ? edges.map(({ node }) => node as StoreObject) : undefined);

export function joined(connections: Connection[]): Connection {
  const [first, last] = [connections[0]?.pageInfo, connections.at(-1)?.pageInfo];
  // `sync` gives its count on the first page only, and null on the others.
  const whole: Connection = {};
  for (const [name, value] of connections.flatMap(Object.entries)) whole[name] = value ?? whole[name] ?? null;
  const edges = connections.map((connection) => connection.edges);
  return {
    ...whole,
    nodes: concatenated(connections.map(nodesOf), (node) => node),
    edges: concatenated(edges, ({ node }) => node),
    pageInfo: last && { ...last, startCursor: first?.startCursor, hasPreviousPage: first?.hasPreviousPage },
  };
}
