import { type GraphQLField, type GraphQLSchema, isObjectType } from "graphql";

const WHOLE = "*";

/**
 * The `extensions` of a field whose resolver reads one top-level part of a document, or without a name all of it.
 * A part that no field of a query reads is left in the database. `status` is always loaded.
 */
export const reads = (part = WHOLE) => ({ documentPart: part });

export const partReadBy = ({ extensions }: GraphQLField<unknown, unknown>) =>
  extensions.documentPart as string | undefined;

/** Gives the function that lists, as a Postgres array, what documents can do without. Undefined if they must be whole. */
export function unreadPartsIn(schema: GraphQLSchema) {
  const types = Object.values(schema.getTypeMap()).filter(isObjectType);
  const parts = new Set(
    types.flatMap((type) => Object.values(type.getFields()).flatMap((field) => partReadBy(field) ?? [])),
  );
  parts.delete(WHOLE);
  return (read: Set<string | undefined>) =>
    read.has(WHOLE) ? undefined : `{${[...parts].filter((part) => !read.has(part))}}`;
}
