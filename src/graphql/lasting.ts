import { type ASTNode, type FieldNode, type GraphQLResolveInfo, Kind, print, visit } from "graphql";

/** The fields of events, records and versions that take another read, and so may change or fail. */
const READS = ["source", "versions", "atVersion", "asOf", "diff", "snapshot", "validTo"];

/** What a query selects of a page's items, when that depends on the item and these variables alone. */
export interface LastingSelection {
  /** The name of the items in the response. */
  key: string;
  text: string;
  variables: string[];
}

function inspect(page: FieldNode, { fragments }: GraphQLResolveInfo): LastingSelection | null {
  const children = page.selectionSet?.selections ?? [];
  const lists = children.filter((child) => child.kind !== Kind.FIELD || /^(nodes|edges)$/.test(child.name.value));
  const [nodes] = lists;
  if (lists.length !== 1 || nodes?.kind !== Kind.FIELD || nodes.name.value !== "nodes") return null;
  // An event holds its changes; a version reads the one before.
  const reads = page.name.value === "changes" ? READS : [...READS, "changes"];
  const parts = new Set<ASTNode>([nodes]);
  const variables = new Set<string>();
  let lasts = true;
  for (const part of parts) {
    visit(part, {
      Field({ name }) {
        lasts &&= !reads.includes(name.value);
      },
      FragmentSpread: ({ name }) => void parts.add(fragments[name.value] as ASTNode),
      Variable: ({ name }) => void variables.add(name.value),
    });
  }
  if (!lasts) return null;
  const text = [page.name.value, ...[...parts].map(print)].join(" ");
  return { key: nodes.alias?.value ?? "nodes", text, variables: [...variables] };
}

const inspected = new WeakMap<FieldNode, LastingSelection | null>();

/** Null unless the page's items are selected once, through `nodes`, and with lasting fields only. */
export function lastingSelection(info: GraphQLResolveInfo): LastingSelection | null {
  const [page, again] = info.fieldNodes;
  if (!page || again) return null;
  if (!inspected.has(page)) inspected.set(page, inspect(page, info));
  return inspected.get(page) ?? null;
}
