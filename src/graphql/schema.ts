import { type GraphQLSchema, isObjectType } from "graphql";
import { builder } from "./builder.ts";
import { metered } from "./metering.ts";
import "./scalars.ts";
import "./changes.ts";
import "./mutations.ts";
import "./node.ts";
import "./search.ts";
import "./sync.ts";
import "./viewer.ts";

/** graphql-jit reads a property in line when its field has no resolver, and Pothos gives every field one. */
function withoutPlainResolvers(schema: GraphQLSchema): GraphQLSchema {
  for (const type of Object.values(schema.getTypeMap()).filter(isObjectType)) {
    for (const field of Object.values(type.getFields())) {
      if (field.extensions.pothosExposedField === field.name) field.resolve = undefined;
    }
  }
  return schema;
}

export const schema = metered(withoutPlainResolvers(builder.toSchema()));
