import { type Caller, type Feature, requireFeature } from "../access/caller.ts";
import { formatNumber, LIMITS, tooComplex } from "../access/limits.ts";

export type Variables = Record<string, unknown>;

/** How often a part of an operation runs, for a request's variables. */
export type Multiplier = (variables: Variables) => number;

/** A part of an operation that runs a number of times which only the variables can tell: a page, or a condition. */
export interface CostNode {
  multiplier: Multiplier;
  /** A page of no items still needs the features of what it selects; a skipped field does not. */
  isCondition: boolean;
  cost: number;
  /** Each with the first field that needs it. */
  features: Map<Feature | "admin", string>;
  inner: CostNode[];
}

export function costNodeIn(outer: CostNode | undefined, multiplier: Multiplier, isCondition = false): CostNode {
  const node = { multiplier, isCondition, cost: 0, features: new Map(), inner: [] };
  outer?.inner.push(node);
  return node;
}

function costOf(node: CostNode, caller: Caller, variables: Variables): number {
  // A size may come straight from an argument, and a negative one would pay for other fields.
  const times = Math.max(0, node.multiplier(variables));
  if (node.isCondition && !times) return 0;
  for (const [feature, field] of node.features) requireFeature(caller, feature, field);
  let cost = node.cost;
  for (const inner of node.inner) cost += costOf(inner, caller, variables);
  return times * cost;
}

/** Refuses an operation that the caller's plan lacks a feature for, or that costs too much. Gives its cost. */
export function checkCost(root: CostNode, caller: Caller, variables: Variables): number {
  const cost = costOf(root, caller, variables);
  if (cost <= LIMITS.cost) return cost;
  throw tooComplex(
    `This query costs ${formatNumber(cost)}, and the most is ${formatNumber(LIMITS.cost)}. ` +
      "Nested page sizes multiply: ask for smaller pages, or for fewer fields.",
  );
}
