import { type ASTNode, type FieldNode, type GraphQLResolveInfo, Kind, print, visit } from "graphql";

/** The fields of events, records and versions that take another read, and so may change or fail. */
const READS = ["source", "versions", "atVersion", "asOf", "diff", "snapshot", "validTo"];

/** What a query selects of an item, when that depends on the item and these variables alone. */
export interface LastingSelection {
  /** The name in the response of the field that holds the item or items. */
  key: string;
  text: string;
  variables: string[];
}

function inspect(holder: FieldNode, { fieldName, fragments }: GraphQLResolveInfo): LastingSelection | null {
  // An event holds its changes; a version reads the one before.
  const reads = fieldName === "changes" ? READS : [...READS, "changes"];
  const parts = new Set([holder.selectionSet as ASTNode]);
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
  const text = [fieldName, ...[...parts].map(print)].join(" ");
  return { key: (holder.alias ?? holder.name).value, text, variables: [...variables] };
}

function onlyNodesOf(page: FieldNode): FieldNode | undefined {
  const children = page.selectionSet?.selections ?? [];
  const lists = children.filter((child) => child.kind !== Kind.FIELD || /^(nodes|edges)$/.test(child.name.value));
  const [nodes] = lists;
  return lists.length === 1 && nodes?.kind === Kind.FIELD && nodes.name.value === "nodes" ? nodes : undefined;
}

const inspected = new WeakMap<FieldNode, LastingSelection | null>();

const lastingIn = (holderOf: (field: FieldNode) => FieldNode | undefined) => (info: GraphQLResolveInfo) => {
  const [field, again] = info.fieldNodes;
  if (!field || again) return null;
  let selection = inspected.get(field);
  if (selection === undefined) {
    const holder = holderOf(field);
    selection = holder ? inspect(holder, info) : null;
    inspected.set(field, selection);
  }
  return selection;
};

/** Null unless a page's items are selected once, through `nodes`, and with lasting fields only. */
export const lastingItems = lastingIn(onlyNodesOf);

/** Null unless a record is selected once, and with lasting fields only. */
export const lastingRecord = lastingIn((field) => field);
