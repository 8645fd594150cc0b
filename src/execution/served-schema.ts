import type { GraphQLSchema } from "graphql";
import { internalSchemaOf } from "./internal-schema.ts";
import type { Schemas } from "./plan.ts";
import { SchemaPolicies } from "./schema-policies.ts";

/** A schema with what executing it takes. */
export interface ServedSchema extends Schemas {
  /** Tells it from every other of this process, in the keys of caches. */
  id: number;
  policies: SchemaPolicies;
}

let lastId = 0;

export const servedSchemaOf = (schema: GraphQLSchema): ServedSchema => ({
  id: ++lastId,
  public: schema,
  internal: internalSchemaOf(schema),
  policies: new SchemaPolicies(schema),
});
