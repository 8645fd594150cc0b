import { type ASTNode, type FieldNode, type GraphQLResolveInfo, Kind, print, visit } from "graphql";

/** The fields of events, records and versions that take another read, and so may change or fail. */
const READS = ["source", "versions", "atVersion", "asOf", "diff", "snapshot", "validTo"];

/** What a query selects of an item, when that depends on the item and these variables alone. */
export interface LastingSelection {
  text: string;
  variables: string[];
}

export interface LastingItems extends LastingSelection {
  /** The name in the response of the page's `nodes` or `edges`. */
  key: string;
  /** The fields of each edge, with their names in the response. */
  edge?: { key: string; field: string }[];
}

const keyOf = ({ alias, name }: FieldNode) => (alias ?? name).value;

/** A field's selection with the fragments that it spreads, and the names of all fields and variables in them. */
function contentsOf(holder: FieldNode, { fragments }: GraphQLResolveInfo) {
  const parts = new Set([holder.selectionSet as ASTNode]);
  const [fields, variables] = [new Set<string>(), new Set<string>()];
  for (const part of parts) {
    visit(part, {
      Field: ({ name }) => void fields.add(name.value),
      FragmentSpread: ({ name }) => void parts.add(fragments[name.value] as ASTNode),
      Variable: ({ name }) => void variables.add(name.value),
    });
  }
  return { parts, fields, variables };
}

function ofItem(holder: FieldNode, info: GraphQLResolveInfo): LastingSelection | null {
  const { parts, fields, variables } = contentsOf(holder, info);
  // An event holds its changes; a version reads the one before.
  const reads = info.fieldName === "changes" ? READS : [...READS, "changes"];
  if (reads.some((name) => fields.has(name))) return null;
  return { text: [info.fieldName, ...[...parts].map(print)].join(" "), variables: [...variables] };
}

/** The fields selected of a field, and the only one of them with such a name. A fragment could hide another. */
function onlyChild({ selectionSet }: FieldNode, name: RegExp) {
  const all = selectionSet?.selections ?? [];
  if (!all.every((child) => child.kind === Kind.FIELD)) return undefined;
  const [only, another] = all.filter((child) => name.test(child.name.value));
  return only && !another ? { only, all } : undefined;
}

function ofPage(page: FieldNode, info: GraphQLResolveInfo): LastingItems | null {
  const list = onlyChild(page, /^(nodes|edges)$/)?.only;
  if (!list) return null;
  if (list.name.value === "nodes") {
    const item = ofItem(list, info);
    return item && { ...item, key: keyOf(list) };
  }
  const node = onlyChild(list, /^node$/);
  if (!node || node.all.some(({ directives }) => directives?.length)) return null;
  const fields = new Map(node.all.map((child) => [keyOf(child), child.name.value]));
  const item = ofItem(node.only, info);
  return item && { ...item, key: keyOf(list), edge: [...fields].map(([key, field]) => ({ key, field })) };
}

function onceForEachField<Found>(inspect: (field: FieldNode, info: GraphQLResolveInfo) => Found | null) {
  const inspected = new WeakMap<FieldNode, Found | null>();
  return (info: GraphQLResolveInfo): Found | null => {
    const [field, again] = info.fieldNodes;
    if (!field || again) return null;
    if (!inspected.has(field)) inspected.set(field, inspect(field, info));
    return inspected.get(field) ?? null;
  };
}

/** Null unless a page's items are selected once, and with lasting fields only. */
export const lastingItems = onceForEachField(ofPage);

const snapshotIn = onceForEachField((field, info) => contentsOf(field, info).fields.has("snapshot"));

/** Whether a field's events are selected with their `snapshot`. */
export const selectsSnapshot = (info: GraphQLResolveInfo) =>
  snapshotIn(info) ?? info.fieldNodes.some((field) => contentsOf(field, info).fields.has("snapshot"));

/** Null unless a record is selected once, and with lasting fields only. */
export const lastingRecord = onceForEachField(ofItem);
