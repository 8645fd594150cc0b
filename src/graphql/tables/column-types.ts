// The types of columns, and of their filters and orders. Each is defined once some table needs it.
import type { InputFieldMap, InputObjectRef, ScalarRef } from "@pothos/core";
import { Kind, type ValueNode, valueFromASTUntyped } from "graphql";
import { type Operator, operatorsOf } from "../../tables/filter.ts";
import type { EnumType, ValueKind, ValueType } from "../../tables/model.ts";
import { DIRECTIONS } from "../../tables/order.ts";
import { parseValue } from "../../tables/values.ts";
import { type Builder, perBuilder, type Types } from "../builder.ts";
import { SCALAR_NAMES, typeNameOf } from "./model.ts";

const SCALAR_DESCRIPTIONS: Record<keyof typeof SCALAR_NAMES, string> = {
  bigint: "An integer of 64 bits, as a string.",
  decimal: "A decimal number with every digit, as a string.",
  uuid: "A UUID.",
  date: "A day, such as 2026-03-04.",
  time: "A time of day without a zone, such as 17:00:00.",
  timestamp: "ISO 8601 in UTC, with microseconds where it has them. Input without a zone is in UTC.",
};

const BUILT_IN: Partial<Record<ValueKind, string>> = {
  boolean: "Boolean",
  int: "Int",
  float: "Float",
  text: "String",
  json: "JSON",
  other: "String",
};

const OPERATORS: Record<Operator, string> = {
  eq: "Equals this.",
  neq: "Differs from this, and is not null.",
  lt: "Is less than this.",
  lte: "Is at most this.",
  gt: "Is greater than this.",
  gte: "Is at least this.",
  in: "Equals one of these.",
  is: "Is null, or is not.",
  like: "Matches this pattern, in which `%` stands for any text and `_` for one character.",
  ilike: "As `like`, in any case.",
  startsWith: "Starts with this text.",
  contains: "Has this inside it.",
  containedBy: "Has no item but these.",
  overlaps: "Has one of these items.",
};

/** Which scalar or enum it is, only the database says. */
type ValueRef = ScalarRef<Types, unknown, unknown>;
type FilterRef = InputObjectRef<Types, object>;

const definedOf = perBuilder(() => new Map<string, unknown>());

function once<Ref>(builder: Builder, named: string | EnumType, suffix: string, define: (name: string) => unknown): Ref {
  const name = (typeNameOf(builder, named) as string) + suffix;
  const defined = definedOf(builder);
  if (!defined.has(name)) defined.set(name, define(name));
  return defined.get(name) as Ref;
}

/** A number in a query keeps every digit. */
const literalOf = (node: ValueNode, kind: ValueKind) =>
  (node.kind === Kind.INT || node.kind === Kind.FLOAT) && (kind === "bigint" || kind === "decimal")
    ? node.value
    : valueFromASTUntyped(node);

/** The type of a column's values, or of the items of its arrays. */
export function valueRefOf(builder: Builder, { kind, enum: enumType }: ValueType): ValueRef {
  if (enumType) {
    return once(builder, enumType, "", (name) =>
      builder.enumType(name, {
        description: enumType.comment ?? "An enum of the database.",
        values: Object.fromEntries(
          enumType.values.map(({ name, label }) => [name, { value: label, description: `\`${label}\`.` }]),
        ),
      }),
    );
  }
  if (BUILT_IN[kind]) return BUILT_IN[kind] as never;
  const scalar = kind as keyof typeof SCALAR_NAMES;
  return once(builder, SCALAR_NAMES[scalar], "", (name) => {
    const parse = (value: unknown) => parseValue({ kind, sql: "" }, value, `A ${name}`);
    return builder.scalarType(name as "JSON", {
      description: SCALAR_DESCRIPTIONS[scalar],
      serialize: (value) => value,
      parseValue: parse,
      parseLiteral: (node) => parse(literalOf(node, kind)),
    });
  });
}

const isRefOf = (builder: Builder) =>
  once<ValueRef>(builder, "FilterIs", "", (name) =>
    builder.enumType(name, {
      description: "Whether a column is null.",
      values: { NULL: { description: "It is." }, NOT_NULL: { description: "It has a value." } },
    }),
  );

export function filterRefOf(builder: Builder, type: ValueType): FilterRef {
  const { kind, isList } = type;
  const suffix = isList ? "ListFilter" : "Filter";
  const scalar = kind === "other" ? "Opaque" : (BUILT_IN[kind] ?? SCALAR_NAMES[kind as "uuid"]);
  return once(builder, type.enum ?? scalar + suffix, type.enum ? suffix : "", (name) => {
    const [value, is] = [valueRefOf(builder, type), isRefOf(builder)];
    const typeFor = (operator: Operator) => (operator === "is" ? is : operator === "in" || isList ? [value] : value);
    return builder.inputType(name, {
      description: "Conditions on a column, all of which must hold. As in SQL, null meets none but `is`.",
      fields: (t): InputFieldMap =>
        Object.fromEntries(
          operatorsOf(type).map((operator) => [
            operator,
            t.field({ type: typeFor(operator) as ValueRef, description: OPERATORS[operator] }),
          ]),
        ),
    });
  });
}

export const directionRefOf = (builder: Builder) =>
  once<ValueRef>(builder, "OrderByDirection", "", (name) =>
    builder.enumType(name, {
      description: "The direction of an order.",
      values: Object.fromEntries(
        Object.entries(DIRECTIONS).map(([direction, { isDescending, hasNullsFirst }]) => [
          direction,
          {
            description: `${isDescending ? "Descending" : "Ascending"}, with nulls ${hasNullsFirst ? "first" : "last"}.`,
          },
        ]),
      ),
    }),
  );
