import { type Caller, type Feature, requireFeature } from "../access/caller.ts";
import { figure, LIMITS, tooComplex } from "../access/limits.ts";

export type Variables = Record<string, unknown>;

/** A part of an operation that runs a number of times which only the variables can tell: a page, or a condition. */
export interface Scope {
  times(variables: Variables): number;
  /** A page of no items still needs the features of what it selects; a skipped field does not. */
  isCondition: boolean;
  weight: number;
  /** Each with the first field that needs it. */
  features: Map<Feature | "admin", string>;
  inner: Scope[];
}

/** What an operation asks of the server and of its caller, worked out once from its text. */
export interface Demands {
  root: Scope;
  aliases: number;
  /** With fragments spread, and once for each type that they can apply to: the size of the compiled code. */
  fields: number;
  readsRecords: boolean;
  /** What `VersionStore.without` can leave out for it. */
  unreadParts?: string;
}

function costOf(scope: Scope, caller: Caller, variables: Variables): number {
  const times = scope.times(variables);
  if (scope.isCondition && !times) return 0;
  for (const [feature, field] of scope.features) requireFeature(caller, feature, field);
  let cost = scope.weight;
  for (const inner of scope.inner) cost += costOf(inner, caller, variables);
  return times * cost;
}

/** Refuses an operation that the caller's plan lacks a feature for, or that costs too much. Gives its cost. */
export function checkDemands({ root }: Demands, caller: Caller, variables: Variables): number {
  const cost = costOf(root, caller, variables);
  if (cost <= LIMITS.cost) return cost;
  throw tooComplex(
    `This query costs ${figure(cost)}, and the most is ${figure(LIMITS.cost)}. ` +
      "Nested page sizes multiply: ask for smaller pages, or for fewer fields.",
  );
}
