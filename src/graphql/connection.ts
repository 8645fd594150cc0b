import type { ArgBuilder, OutputType } from "@pothos/core";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from "../history/page-size.ts";
import { builder } from "./builder.ts";
import { Rendering } from "./renderings.ts";

export type Types = typeof builder.$inferSchemaTypes;

export interface Page<Node> {
  nodes: Node[];
  hasNextPage: boolean;
  hasPreviousPage: boolean;
  cursorOf(node: Node, index: number): string;
  /** Instead of the last node's cursor. */
  endCursor?: string;
}

/** A page whose list can be counted. The count runs only if it is asked for. */
export type CountedPage<Node> = Page<Node> & { totalCount(): number | Promise<number> };

class PageInfo<Node> {
  readonly hasNextPage: boolean;
  readonly hasPreviousPage: boolean;
  readonly #page: Page<Node>;

  constructor(page: Page<Node>) {
    this.hasNextPage = page.hasNextPage;
    this.hasPreviousPage = page.hasPreviousPage;
    this.#page = page;
  }

  get startCursor(): string | null {
    return this.#cursorAt(0);
  }

  get endCursor(): string | null {
    return this.#page.endCursor ?? this.#cursorAt(this.#page.nodes.length - 1);
  }

  #cursorAt(index: number): string | null {
    const node = this.#page.nodes[index];
    return node === undefined ? null : this.#page.cursorOf(node, index);
  }
}

/** A Relay connection over `Page`s. Edges and cursors are made only for a query that selects them. */
export function connectionType<Shape extends Page<Shape["nodes"][number]>>(
  name: string,
  node: OutputType<Types>,
  description: string,
) {
  const edge = builder.edgeObject({ name: `${name}Edge`, type: node, description: "An item with its cursor." });
  return builder.objectRef<Shape>(`${name}Connection`).implement({
    description,
    fields: (t) => ({
      nodes: t.field({
        type: [node],
        description: "The items of this page.",
        resolve: (page, _, { reading }) => reading.serve(page).filter((item) => !(item instanceof Rendering)) as never,
      }),
      edges: t.field({
        type: [edge],
        description: "The items of this page, each with its cursor.",
        resolve: (page, _, { reading }) =>
          reading
            .serve(page)
            .flatMap((item, index) =>
              item instanceof Rendering ? [] : { node: item, cursor: page.cursorOf(item, index) },
            ) as never,
      }),
      pageInfo: t.field({
        type: builder.pageInfoRef(),
        description: "Where this page stands.",
        resolve: (page) => new PageInfo(page),
      }),
    }),
  });
}

export function countedConnectionType<Shape extends CountedPage<Shape["nodes"][number]>>(
  name: string,
  node: OutputType<Types>,
  description: string,
) {
  const connection = connectionType<Shape>(name, node, description);
  builder.objectField(connection, "totalCount", (t) =>
    t.int({ description: "The items on all pages.", resolve: (page) => (page as Shape).totalCount() }),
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
