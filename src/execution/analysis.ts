import {
  type DocumentNode,
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLNamedType,
  getNamedType,
  getNullableType,
  isListType,
  Kind,
  type OperationDefinitionNode,
  type SelectionNode,
  type SelectionSetNode,
  type ValueNode,
  valueFromASTUntyped,
} from "graphql";
import { formatNumber, LIMITS, tooComplex } from "../access/limits.ts";
import { EVENT_PARTS, type EventPart } from "../feed/event.ts";
import type { EventReads } from "../feed/read/event-store.ts";
import { itemFinderOf } from "../graphql/items.ts";
import type { Arguments, FieldPolicy } from "../graphql/policy.ts";
import { type CostNode, costNodeIn, type Multiplier, type Variables } from "./cost.ts";
import type { DeclaredField, SchemaPolicies } from "./schema-policies.ts";

/** What is selected inside one field. */
export interface Subselection {
  fields: number;
  compiledFields: number;
  /** The `cache` policies among them. Undefined stands for a field that is never cached. */
  caches: Set<FieldPolicy["cache"]>;
}

/** What an operation asks of the server and of its caller, worked out once from its text. */
export interface OperationAnalysis {
  costs: CostNode;
  aliases: number;
  /** With fragments spread, and once for each kind of type that they can apply to. */
  fields: number;
  /** The same, once for each type: the size of the compiled code. */
  compiledFields: number;
  fragments: Record<string, FragmentDefinitionNode>;
  subselections: Map<FieldNode, Subselection>;
  /** The variables of `@skip` and `@include`. */
  conditions: Set<string>;
  readsRecords: boolean;
  loadsVersions: boolean;
  /** Whether a field declares nothing, so that the size of its value cannot be foreseen. */
  hasUndeclared: boolean;
  /** What `VersionStore.without` can leave out for it. */
  unreadParts?: string;
  eventReads: EventReads;
}

/** Where in an operation a selection stands. */
interface Place {
  /** Whether `@skip` or `@include` may leave it out. */
  isConditional?: boolean;
  type: GraphQLNamedType | undefined;
  costs: CostNode;
  path: string;
  depth: number;
  /** How often the enclosing field counts, and for how many kinds of its types this selection does. */
  copies: number;
  kinds: number;
  /** How often the compiler repeats the enclosing field, and for how many of its types it repeats this selection. */
  compiledCopies: number;
  types: number;
  /** Of the lists here, if the enclosing field is a connection. */
  listSize?: Multiplier;
  args(variables: Variables): Arguments;
  caches: Subselection["caches"];
}

/** 0 if `@skip` or `@include` leaves a selection out, else 1. Undefined if it has neither. */
function conditionOf({ directives = [] }: SelectionNode, variableNames: Set<string>): Multiplier | undefined {
  const tests = directives.flatMap(({ name, arguments: args }) => {
    const value = args?.[0]?.value;
    if (!value || (name.value !== "skip" && name.value !== "include")) return [];
    const variable = value.kind === Kind.VARIABLE ? value.name.value : undefined;
    if (variable) variableNames.add(variable);
    const literal = value.kind === Kind.BOOLEAN && value.value;
    return (variables: Variables) => (variable ? variables[variable] : literal) === (name.value === "skip");
  });
  return tests.length ? (variables) => (tests.some((leavesOut) => leavesOut(variables)) ? 0 : 1) : undefined;
}

const hasVariable = (value: ValueNode): boolean =>
  value.kind === Kind.VARIABLE ||
  (value.kind === Kind.LIST && value.values.some(hasVariable)) ||
  (value.kind === Kind.OBJECT && value.fields.some((field) => hasVariable(field.value)));

/** Reads a field's arguments as they were sent. Coercing them here too would cost a small request a tenth of its time. */
function argumentsOf({ field }: DeclaredField, node: FieldNode): Place["args"] {
  const fixed: Arguments = Object.fromEntries(field.args.map(({ name, defaultValue }) => [name, defaultValue]));
  const varying = (node.arguments ?? []).filter(({ name, value }) => {
    if (hasVariable(value)) return true;
    fixed[name.value] = valueFromASTUntyped(value);
    return false;
  });
  if (!varying.length) return () => fixed;
  return (variables) => {
    const args = { ...fixed };
    for (const { name, value } of varying)
      args[name.value] = valueFromASTUntyped(value, variables) ?? fixed[name.value];
    return args;
  };
}

/** Adds a field's own cost and features. Gives what its selection inherits. */
function addCosts(declared: DeclaredField, node: FieldNode, place: Place): Pick<Place, "costs" | "listSize" | "args"> {
  const { field, policies } = declared;
  for (const { feature } of policies) {
    if (!feature || feature === "none" || place.costs.features.has(feature)) continue;
    place.costs.features.set(feature, `${place.type}.${field.name}`);
  }
  const own = field.args.length ? argumentsOf(declared, node) : undefined;
  const args =
    own && place.depth > 1
      ? (variables: Variables) => ({ ...place.args(variables), ...own(variables) })
      : (own ?? place.args);
  const costs = policies.map(({ cost = 0 }) => cost);
  if (costs.every((cost) => typeof cost === "number")) place.costs.cost += Math.max(0, ...costs);
  else {
    const costFor = (given: Arguments) =>
      Math.max(...costs.map((cost) => (typeof cost === "number" ? cost : cost(given))));
    costNodeIn(place.costs, (variables) => costFor(args(variables))).cost = 1;
  }

  const sizeOf = policies.find(({ listSize }) => listSize)?.listSize;
  const listSize = sizeOf && ((variables: Variables) => sizeOf(own?.(variables) ?? {}));
  if (!isListType(getNullableType(field.type))) return { costs: place.costs, listSize, args };
  const multiplier = listSize ?? place.listSize;
  const items = multiplier ? costNodeIn(place.costs, multiplier) : place.costs;
  items.cost += Math.max(0, ...policies.map(({ itemCost = 0 }) => itemCost));
  return { costs: items, args };
}

const isRecordType = (type: GraphQLNamedType) =>
  [type, ...("getInterfaces" in type ? type.getInterfaces() : [])].some(({ name }) => name === "LiveRecord");

/**
 * Walks an operation with its fragments spread, and stops as soon as it passes a limit. It comes before validation,
 * whose time grows with the square of some of the things counted here.
 */
export function analyzeOperation(
  schemaPolicies: SchemaPolicies,
  document: DocumentNode,
  operation: OperationDefinitionNode,
): OperationAnalysis {
  const { schema } = schemaPolicies;
  const analysis: OperationAnalysis = {
    costs: costNodeIn(undefined, () => 1),
    aliases: 0,
    fields: 0,
    compiledFields: 0,
    fragments: Object.create(null),
    subselections: new Map(),
    conditions: new Set(),
    readsRecords: false,
    loadsVersions: false,
    hasUndeclared: false,
    eventReads: { parts: EVENT_PARTS },
  };
  for (const definition of document.definitions) {
    if (definition.kind === Kind.FRAGMENT_DEFINITION) analysis.fragments[definition.name.value] = definition;
  }
  const spreading = new Set<unknown>();
  const repeats = new Map<string, number>();
  let partsRead: Set<string> | undefined = new Set();
  const eventPartsRead = new Set<EventPart>();
  const feedPaths: string[] = [];
  const snapshotPaths: string[] = [];
  let spreads = 0;

  function checkLimits(node: FieldNode, path: string, depth: number): void {
    const repeated = (repeats.get(path) ?? 0) + 1;
    repeats.set(path, repeated);
    if (node.alias && repeated === 1) analysis.aliases++;
    if (depth > LIMITS.depth) throw tooComplex(`A query nests at most ${LIMITS.depth} fields.`);
    if (analysis.aliases > LIMITS.aliases) throw tooComplex(`A query has at most ${LIMITS.aliases} aliases.`);
    if (analysis.fields > LIMITS.fields) {
      throw tooComplex(`A query selects at most ${formatNumber(LIMITS.fields)} fields, with its fragments spread.`);
    }
    if (repeated > LIMITS.repeats) {
      throw tooComplex(
        `A query selects the same field at most ${LIMITS.repeats} times in one place; see ${path.slice(1)}.`,
      );
    }
  }

  function notePolicies({ field, policies }: DeclaredField, { caches }: Place): void {
    if (itemFinderOf(field) || isRecordType(getNamedType(field.type))) analysis.readsRecords = true;
    for (const { feature = "none", cache, parts, eventParts = [], loadsVersion } of policies) {
      if (feature !== "none") analysis.readsRecords = true;
      if (loadsVersion) analysis.loadsVersions = true;
      // A field of a table counts what it reads towards the budget.
      if (!cache && !parts && !field.extensions.reads) analysis.hasUndeclared = true;
      if (!parts) partsRead = undefined;
      for (const part of parts ?? []) partsRead?.add(part);
      for (const part of eventParts) eventPartsRead.add(part);
      caches.add(cache);
    }
  }

  function visitField(node: FieldNode, place: Place): void {
    const path = `${place.path}.${(node.alias ?? node.name).value}`;
    const [copies, compiledCopies] = [place.copies * place.kinds, place.compiledCopies * place.types];
    analysis.fields += copies;
    analysis.compiledFields += compiledCopies;
    checkLimits(node, path, place.depth);
    const declared = schemaPolicies.find(place.type, node.name.value);
    if (declared) notePolicies(declared, place);
    else place.costs.cost++;
    const inherited = declared ? addCosts(declared, node, place) : { costs: place.costs, args: place.args };
    if (!node.selectionSet) return;

    const type = declared && getNamedType(declared.field.type);
    if (type?.name === "ChangeConnection") feedPaths.push(path);
    if (place.type?.name === "Change" && node.name.value === "snapshot" && !place.isConditional)
      snapshotPaths.push(path);
    const { kinds, types } = schemaPolicies.countOf(type);
    const counts = { copies, kinds, compiledCopies, types: declared?.isNarrowed ? 1 : types };
    const [before, compiledBefore, caches] = [
      analysis.fields,
      analysis.compiledFields,
      new Set<FieldPolicy["cache"]>(),
    ];
    const depth = place.depth + 1;
    visitAll(node.selectionSet, {
      ...inherited,
      ...counts,
      isConditional: place.isConditional,
      type,
      path,
      depth,
      caches,
    });
    analysis.subselections.set(node, {
      fields: (analysis.fields - before) / copies,
      compiledFields: (analysis.compiledFields - compiledBefore) / compiledCopies,
      caches,
    });
    for (const cache of caches) place.caches.add(cache);
  }

  function visitAll({ selections }: SelectionSetNode, outer: Place): void {
    for (const node of selections) {
      const condition = conditionOf(node, analysis.conditions);
      const place = condition
        ? { ...outer, isConditional: true, costs: costNodeIn(outer.costs, condition, true) }
        : outer;
      if (node.kind === Kind.FIELD) {
        visitField(node, place);
        continue;
      }
      if (++spreads > LIMITS.fragments) {
        throw tooComplex(`A query spreads at most ${formatNumber(LIMITS.fragments)} fragments.`);
      }
      const fragment = node.kind === Kind.INLINE_FRAGMENT ? node : analysis.fragments[node.name.value];
      if (!fragment || spreading.has(fragment)) continue;
      const type = fragment.typeCondition ? schema.getType(fragment.typeCondition.name.value) : place.type;
      spreading.add(fragment);
      const { kinds, types } = schemaPolicies.countOf(type);
      visitAll(fragment.selectionSet, {
        ...place,
        type,
        kinds: Math.min(place.kinds, kinds),
        types: Math.min(place.types, types),
      });
      spreading.delete(fragment);
    }
  }

  const type = schema.getRootType(operation.operation) ?? undefined;
  const root = { type, costs: analysis.costs, path: "", depth: 1, copies: 1, kinds: 1, compiledCopies: 1, types: 1 };
  visitAll(operation.selectionSet, { ...root, args: () => ({}), caches: new Set() });
  const unreadParts = partsRead && schemaPolicies.unreadParts(partsRead);
  // Snapshots that are loaded with their events but not selected would escape the request's budget.
  const readsSnapshots = feedPaths.length === 1 && snapshotPaths.some((path) => path.startsWith(`${feedPaths[0]}.`));
  const eventReads = {
    parts: EVENT_PARTS.filter((part) => !partsRead || eventPartsRead.has(part)),
    snapshotsWithout: readsSnapshots ? (unreadParts ?? "{}") : undefined,
  };
  return { ...analysis, unreadParts, eventReads };
}
