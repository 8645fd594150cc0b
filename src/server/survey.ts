import {
  type DocumentNode,
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLNamedType,
  getNamedType,
  isAbstractType,
  isInterfaceType,
  isObjectType,
  Kind,
  type OperationDefinitionNode,
  SchemaMetaFieldDef,
  type SelectionSetNode,
  TypeMetaFieldDef,
} from "graphql";
import { figure, LIMITS, tooComplex } from "../access/limits.ts";
import { partReadBy, unreadPartsIn } from "../graphql/document-parts.ts";
import { featureOf } from "../graphql/features.ts";
import { schema } from "../graphql/schema.ts";
import { FILTER_VALUE_WEIGHT, INTROSPECTION_SIZES, isPaged, SEARCH_WEIGHT, weightOf } from "../graphql/weights.ts";
import type { Demands, Scope } from "./demands.ts";
import { conditionOf, filterLengthOf, idCountOf, pageSizeOf, type Times } from "./times.ts";

/** Where in an operation a selection stands. */
interface Place {
  /** Undefined under a name that the schema lacks, which validation will report. */
  type: GraphQLNamedType | undefined;
  scope: Scope;
  path: string;
  depth: number;
  /** How often the compiler repeats the enclosing field, and for how many of its types it repeats this selection. */
  copies: number;
  types: number;
  pageSize?: Times;
  /** Of the filter that statements here have to apply. */
  filterLength?: Times;
}

const unreadParts = unreadPartsIn(schema);

const typeCount = (type: GraphQLNamedType | undefined) =>
  isAbstractType(type) ? schema.getPossibleTypes(type).length : 1;

function fieldOf(type: GraphQLNamedType | undefined, name: string) {
  if (name === "__schema" || name === "__type") return name === "__type" ? TypeMetaFieldDef : SchemaMetaFieldDef;
  return isObjectType(type) || isInterfaceType(type) ? type.getFields()[name] : undefined;
}

function scopeIn(outer: Scope | undefined, times: Times, isCondition = false): Scope {
  const scope = { times, isCondition, weight: 0, features: new Map(), inner: [] };
  outer?.inner.push(scope);
  return scope;
}

/**
 * Walks an operation with its fragments spread, and stops as soon as it passes a limit. It comes before validation,
 * whose time grows with the square of some of the things counted here.
 */
export function survey(document: DocumentNode, operation: OperationDefinitionNode): Demands {
  const demands: Demands = { root: scopeIn(undefined, () => 1), aliases: 0, fields: 0, readsRecords: false };
  const fragments = new Map<string, FragmentDefinitionNode>();
  for (const definition of document.definitions) {
    if (definition.kind === Kind.FRAGMENT_DEFINITION) fragments.set(definition.name.value, definition);
  }
  const spreading = new Set<unknown>();
  const repeats = new Map<string, number>();
  const parts = new Set<string | undefined>();
  let spreads = 0;

  function visitField(node: FieldNode, place: Place): void {
    const name = node.name.value;
    const path = `${place.path}.${node.alias?.value ?? name}`;
    const copies = place.copies * place.types;
    demands.fields += copies;
    repeats.set(path, (repeats.get(path) ?? 0) + 1);
    if (node.alias && repeats.get(path) === 1) demands.aliases++;
    if (place.depth > LIMITS.depth) throw tooComplex(`A query nests at most ${LIMITS.depth} fields.`);
    if (demands.aliases > LIMITS.aliases) throw tooComplex(`A query has at most ${LIMITS.aliases} aliases.`);
    if (demands.fields > LIMITS.fields) {
      throw tooComplex(`A query selects at most ${figure(LIMITS.fields)} fields, with its fragments spread.`);
    }
    if ((repeats.get(path) as number) > LIMITS.repeats) {
      throw tooComplex(
        `A query selects the same field at most ${LIMITS.repeats} times in one place; see ${path.slice(1)}.`,
      );
    }

    const parent = place.type?.name ?? "";
    const field = fieldOf(place.type, name);
    const feature = field && featureOf(parent, name);
    if (feature && !place.scope.features.has(feature)) place.scope.features.set(feature, `${parent}.${name}`);
    if (feature || name === "node" || name === "nodes") demands.readsRecords = true;
    if (field) parts.add(partReadBy(field));

    const type = field && getNamedType(field.type);
    const pageSize = field && isPaged(field) ? pageSizeOf(node, operation) : undefined;
    const isConnection = type?.name.endsWith("Connection");
    const times = (!isConnection && pageSize) || lengthOf(node, parent, place);
    const scope = times ? scopeIn(place.scope, times) : place.scope;
    // A list with a size of its own is one search, whatever that size is.
    const weight = field ? weightOf(parent, field) : 1;
    (pageSize ? place.scope : scope).weight += weight;
    const filterLength = filterLengthOf(node, operation) ?? place.filterLength;
    if (filterLength && weight >= SEARCH_WEIGHT) scopeIn(place.scope, filterLength).weight = FILTER_VALUE_WEIGHT;
    if (!node.selectionSet) return;
    visitAll(node.selectionSet, {
      type,
      scope,
      path,
      depth: place.depth + 1,
      copies,
      types: typeCount(type),
      pageSize,
      filterLength,
    });
  }

  function lengthOf(node: FieldNode, parent: string, { pageSize }: Place): Times | undefined {
    const name = node.name.value;
    if (parent === "Query") return name === "nodes" ? idCountOf(node, operation) : undefined;
    if (name === "nodes" || name === "edges") return pageSize;
    const size = parent.startsWith("__") && INTROSPECTION_SIZES.get(name);
    return size ? () => size : undefined;
  }

  function visitAll({ selections }: SelectionSetNode, outer: Place): void {
    for (const node of selections) {
      const condition = conditionOf(node, operation);
      const place = condition ? { ...outer, scope: scopeIn(outer.scope, condition, true) } : outer;
      if (node.kind === Kind.FIELD) {
        visitField(node, place);
        continue;
      }
      if (++spreads > LIMITS.fragments)
        throw tooComplex(`A query spreads at most ${figure(LIMITS.fragments)} fragments.`);
      const fragment = node.kind === Kind.INLINE_FRAGMENT ? node : fragments.get(node.name.value);
      if (!fragment || spreading.has(fragment)) continue;
      const type = fragment.typeCondition ? schema.getType(fragment.typeCondition.name.value) : place.type;
      spreading.add(fragment);
      visitAll(fragment.selectionSet, { ...place, type, types: Math.min(place.types, typeCount(type)) });
      spreading.delete(fragment);
    }
  }

  const type = schema.getRootType(operation.operation) ?? undefined;
  visitAll(operation.selectionSet, { type, scope: demands.root, path: "", depth: 1, copies: 1, types: 1 });
  return { ...demands, unreadParts: unreadParts(parts) };
}
