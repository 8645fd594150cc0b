import type { ArgBuilder, InterfaceRef, OutputType } from "@pothos/core";
import type { ItemKey } from "../cache/items.ts";
import type { SizedVersionKey } from "../history/version.ts";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from "../paging/page-size.ts";
import type { Builder, Types } from "./builder.ts";
import type { Context } from "./context.ts";
import { RECORD_COST } from "./costs.ts";
import { givesItems, type ItemList } from "./items.ts";
import { type FieldPolicy, pure } from "./policy.ts";

export interface Page<Key extends ItemKey = ItemKey> extends ItemList<Key> {
  hasNextPage: boolean;
  hasPreviousPage: boolean;
  cursorOf(key: Key, index: number): string;
  /** Instead of the last item's cursor. */
  endCursor?: string;
  /** Of a page of one record's versions. */
  subject?: string;
  /** Set once its items have counted towards the quota. */
  isServed?: boolean;
}

/** A page whose list can be counted. The count runs only if it is asked for. */
export type CountedPage = Page<SizedVersionKey> & { totalCount(): number | Promise<number> };

function cursorAt(page: Page, index: number): string | null {
  const key = page.keys[index];
  return key === undefined ? null : page.cursorOf(key, index);
}

class PageInfo {
  readonly hasNextPage: boolean;
  readonly hasPreviousPage: boolean;
  readonly #page: Page;

  constructor(page: Page) {
    this.hasNextPage = page.hasNextPage;
    this.hasPreviousPage = page.hasPreviousPage;
    this.#page = page;
  }

  get startCursor(): string | null {
    return cursorAt(this.#page, 0);
  }

  get endCursor(): string | null {
    return this.#page.endCursor ?? cursorAt(this.#page, this.#page.keys.length - 1);
  }
}

/** Counts a page's items once, however often they are selected. */
function serve(page: Page, { served }: Context): Page {
  if (!page.isServed) served.records += page.keys.length;
  page.isServed = true;
  return page;
}

type Edge = { list: Page; index: number };

const edgesOf = (list: Page): Edge[] => list.keys.map((_, index) => ({ list, index }));

interface ConnectionOptions {
  name: string;
  node: OutputType<Types>;
  description: string;
  extending?: ConnectionInterfaces;
}

export interface ConnectionInterfaces {
  connection: InterfaceRef<Types, CountedPage>;
  edge: InterfaceRef<Types, Edge>;
}

const DESCRIPTIONS = {
  edge: "An item with its cursor.",
  node: "The item.",
  cursor: "Pass as `after` to go on just past this item.",
  nodes: "The items of this page.",
  edges: "The items of this page, each with its cursor.",
  pageInfo: "Where this page stands.",
  totalCount: "The items on all pages.",
};

/** What some counted connections share. `nameOf` gives the name that a page's own types were made with. */
export function connectionInterfaces(
  builder: Builder,
  { name, node, description, nameOf }: ConnectionOptions & { nameOf(page: Page): string },
): ConnectionInterfaces {
  const edge = builder.interfaceRef<Edge>(`${name}Edge`).implement({
    description: DESCRIPTIONS.edge,
    resolveType: ({ list }) => `${nameOf(list)}Edge`,
    fields: (t) => ({
      node: t.field({ type: node, description: DESCRIPTIONS.node }),
      cursor: t.string({ description: DESCRIPTIONS.cursor }),
    }),
  });
  const connection = builder.interfaceRef<CountedPage>(`${name}Connection`).implement({
    description,
    resolveType: (page) => `${nameOf(page)}Connection`,
    fields: (t) => ({
      nodes: t.field({ type: [node], description: DESCRIPTIONS.nodes }),
      edges: t.field({ type: [edge], description: DESCRIPTIONS.edges }),
      pageInfo: t.field({ type: builder.pageInfoRef(), description: DESCRIPTIONS.pageInfo }),
      totalCount: t.int({ description: DESCRIPTIONS.totalCount }),
    }),
  });
  return { connection, edge };
}

/** A Relay connection over `Page`s. Edges and cursors are made only for a query that selects them. */
export function connectionType<Shape extends Page>(builder: Builder, options: ConnectionOptions) {
  const { name, node, description, extending } = options;
  const edge = builder.objectRef<Edge>(`${name}Edge`).implement({
    description: DESCRIPTIONS.edge,
    interfaces: extending ? [extending.edge] : [],
    fields: (t) => ({
      node: t.field({ type: node, description: DESCRIPTIONS.node, ...pure(), ...givesItems((meant: Edge) => meant) }),
      cursor: t.string({
        description: DESCRIPTIONS.cursor,
        ...pure(),
        resolve: ({ list, index }) => cursorAt(list, index) as string,
      }),
    }),
  });
  const items = { ...pure(), cost: 0, itemCost: RECORD_COST };
  return builder.objectRef<Shape>(`${name}Connection`).implement({
    description,
    interfaces: (extending ? [extending.connection] : []) as never,
    fields: (t) => ({
      nodes: t.field({
        type: [node],
        description: DESCRIPTIONS.nodes,
        ...items,
        ...givesItems((page: Page, _, context) => ({ list: serve(page, context) })),
      }),
      edges: t.field({
        type: [edge],
        description: DESCRIPTIONS.edges,
        ...items,
        resolve: (page, _, context) => edgesOf(serve(page, context)) as never,
      }),
      pageInfo: t.field({
        type: builder.pageInfoRef(),
        description: DESCRIPTIONS.pageInfo,
        ...pure(),
        resolve: (page) => new PageInfo(page),
      }),
    }),
  });
}

export function countedConnectionType<Shape extends CountedPage>(
  builder: Builder,
  options: ConnectionOptions,
  countPolicy: FieldPolicy,
) {
  const connection = connectionType<Shape>(builder, options);
  builder.objectField(connection, "totalCount", (t) =>
    t.int({ description: DESCRIPTIONS.totalCount, ...countPolicy, resolve: (page) => (page as Shape).totalCount() }),
  );
  return connection;
}

export type ArgumentBuilder = ArgBuilder<Types>;

export const forwardArguments = (arg: ArgumentBuilder) => ({
  first: arg.int({ description: `The page size: ${DEFAULT_PAGE_SIZE} by default, at most ${MAX_PAGE_SIZE}.` }),
  after: arg.string({ description: "A cursor to go on from." }),
});

export const pageArguments = (arg: ArgumentBuilder) => ({
  ...forwardArguments(arg),
  last: arg.int({ description: "The page size, counted from the end." }),
  before: arg.string({ description: "A cursor to stop before." }),
});
