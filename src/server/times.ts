import {
  type DirectiveNode,
  type FieldNode,
  Kind,
  type OperationDefinitionNode,
  type SelectionNode,
  valueFromASTUntyped,
} from "graphql";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from "../history/page-size.ts";
import type { Variables } from "./demands.ts";

/** How often a part of an operation runs, for a request's variables. */
export type Times = (variables: Variables) => number;

/** Reads an argument's value from the text, the variables or their defaults. */
function readerOf(node: FieldNode | DirectiveNode, name: string, operation: OperationDefinitionNode) {
  const value = node.arguments?.find((argument) => argument.name.value === name)?.value;
  const variable = value?.kind === Kind.VARIABLE ? value.name.value : undefined;
  const literal = variable
    ? operation.variableDefinitions?.find((definition) => definition.variable.name.value === variable)?.defaultValue
    : value;
  const fixed = literal && valueFromASTUntyped(literal);
  return (variables: Variables): unknown =>
    variable && Object.hasOwn(variables, variable) ? variables[variable] : fixed;
}

/** A size that is out of range counts as none: its field refuses it, with a better message than the cost would. */
const inRange = (size: unknown) => (typeof size === "number" && size >= 0 && size <= MAX_PAGE_SIZE ? size : 0);

export function pageSizeOf(field: FieldNode, operation: OperationDefinitionNode): Times {
  const [first, last] = [readerOf(field, "first", operation), readerOf(field, "last", operation)];
  return (variables) => inRange(first(variables) ?? last(variables) ?? DEFAULT_PAGE_SIZE);
}

export function idCountOf(field: FieldNode, operation: OperationDefinitionNode): Times {
  const read = readerOf(field, "ids", operation);
  return (variables) => {
    const ids = read(variables);
    return Array.isArray(ids) ? inRange(ids.length) : 1;
  };
}

const valuesIn = (value: unknown): number =>
  typeof value === "object" && value !== null
    ? Object.values(value).reduce((sum: number, item) => sum + valuesIn(item), 0)
    : 1;

/** How many values a field's `filter` holds. Variables may stand anywhere in it. */
export function filterLengthOf(field: FieldNode, operation: OperationDefinitionNode): Times | undefined {
  const filter = field.arguments?.find(({ name }) => name.value === "filter")?.value;
  const defaults = Object.fromEntries(
    (operation.variableDefinitions ?? []).map(({ variable, defaultValue }) => [
      variable.name.value,
      defaultValue && valueFromASTUntyped(defaultValue),
    ]),
  );
  return filter && ((variables) => valuesIn(valueFromASTUntyped(filter, { ...defaults, ...variables })));
}

/** 0 if `@skip` or `@include` leaves a selection out, else 1. Undefined if it has neither. */
export function conditionOf({ directives = [] }: SelectionNode, operation: OperationDefinitionNode): Times | undefined {
  if (!directives.length) return undefined;
  const conditions = directives.map((directive) => ({
    read: readerOf(directive, "if", operation),
    leavesOutAt: directive.name.value === "skip",
  }));
  return (variables) => (conditions.some(({ read, leavesOutAt }) => read(variables) === leavesOutAt) ? 0 : 1);
}
