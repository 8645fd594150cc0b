import type { FieldNullability, InputFieldMap, SchemaTypes, TypeParam } from "@pothos/core";
import { type GraphQLField, type GraphQLSchema, getNullableType, isListType } from "graphql";
import type { Feature } from "../access/caller.ts";
import { EVENT_PARTS, type EventPart } from "../feed/event.ts";
import { DEFAULT_PAGE_SIZE } from "../paging/page-size.ts";

/** As they were sent, so a value may be of any type. A request with a wrong one never runs. */
export type Arguments = Record<string, unknown>;

/** What a field declares about itself, as options beside its `resolve`. Each default is the safe choice. */
export interface FieldPolicy {
  /** What the caller's plan must have. A field of Query, Mutation or Subscription must say, if only `"none"`. */
  feature?: Feature | "admin" | "none";
  /** Of selecting it once. By default 1, or 3 for a list. A function also gets the arguments of the fields around it. */
  cost?: number | ((args: Arguments) => number);
  /**
   * How many items it gives, in its own list or in the lists of its connection. That multiplies the cost of what is
   * selected of them. By default `first` or `last`, for a field that takes them.
   */
  listSize?: (args: Arguments) => number;
  /** Of each item of its list. */
  itemCost?: number;
  /**
   * For how long its JSON may be served again, to any caller who sees the same sources: for as long as its parent, until
   * the record that it belongs to changes, or until any source does. By default never, but for an exposed property.
   * `tenant` is as `parent`, among callers to whom the `access` rules give the same rows.
   */
  cache?: "parent" | "record" | "sources" | "tenant";
  /** The top-level fields of a document that it reads. A query loads no others. By default all. */
  parts?: readonly string[];
  /** On a field of `Change`: the event's large properties that it reads. A query loads no others. By default all. */
  eventParts?: readonly EventPart[];
  /** Whether it loads a whole version for each event, which then counts towards the size of a page. */
  loadsVersion?: boolean;
}

declare global {
  export namespace PothosSchemaTypes {
    export interface FieldOptions<
      Types extends SchemaTypes = SchemaTypes,
      ParentShape = unknown,
      Type extends TypeParam<Types> = TypeParam<Types>,
      Nullable extends FieldNullability<Type> = FieldNullability<Type>,
      Args extends InputFieldMap = InputFieldMap,
      ResolveShape = unknown,
      ResolveReturnShape = unknown,
    > extends FieldPolicy {}
  }
}

/** The policy of a field that follows from its parent and its arguments alone, and reads these parts of a document. */
export const pure = (...parts: string[]) => ({ cache: "parent", parts }) as const;

/** The properties of a version that give its document. */
const DOCUMENT = ["document", "json"];

/** A field's declarations, with the defaults that follow from its type and arguments. */
export function policyOf(field: GraphQLField<unknown, unknown>): FieldPolicy {
  const { pothosOptions, pothosConfig, pothosExposedField: exposed } = field.extensions;
  const declared: FieldPolicy = pothosOptions ?? {};
  const isPaged = field.args.some(({ name }) => name === "first" || name === "last");
  const sizeAsked = ({ first, last }: Arguments) => Math.max(0, Number(first ?? last ?? DEFAULT_PAGE_SIZE) || 0);
  const isOfEvent = (pothosConfig as { parentType: string } | undefined)?.parentType === "Change";
  return {
    ...declared,
    eventParts: declared.eventParts ?? EVENT_PARTS.filter((part) => isOfEvent && (!exposed || exposed === part)),
    cost: declared.cost ?? (isListType(getNullableType(field.type)) ? 3 : 1),
    listSize: declared.listSize ?? (isPaged ? sizeAsked : undefined),
    cache: declared.cache ?? (exposed ? "parent" : undefined),
    parts: declared.parts ?? (exposed && !DOCUMENT.includes(String(exposed)) ? [] : undefined),
  };
}

/** Refuses a schema in which a root field would be open to everyone by oversight. */
export function checkPolicies(schema: GraphQLSchema): void {
  for (const type of [schema.getQueryType(), schema.getMutationType(), schema.getSubscriptionType()]) {
    const open = Object.values(type?.getFields() ?? {}).find((field) => !policyOf(field).feature);
    if (!open) continue;
    throw new TypeError(
      `${type}.${open.name} must say who may use it. Give it the option feature: a plan's feature such as "search", ` +
        `"admin", or "none" for every caller.`,
    );
  }
}
