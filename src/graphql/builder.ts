import SchemaBuilder, { createContextCache } from "@pothos/core";
import PrismaPlugin from "@pothos/plugin-prisma";
import RelayPlugin from "@pothos/plugin-relay";
import type PrismaTypes from "../db/generated/pothos.ts";
import { getDatamodel } from "../db/generated/pothos.ts";
import type { Instant } from "../records/time.ts";
import type { Context } from "./context.ts";
// Only imports without names reach the declarations, where `extend` needs the methods and options that these add.
import "@pothos/plugin-prisma";
import "@pothos/plugin-relay";
import "./policy.ts";

interface OwnTypes {
  Context: Context;
  PrismaTypes: PrismaTypes;
  DefaultFieldNullability: false;
  DefaultEdgesNullability: false;
  DefaultNodeNullability: false;
  Scalars: {
    ID: { Input: string; Output: string };
    DateTime: { Input: Instant; Output: Instant | Date };
    JSON: { Input: unknown; Output: unknown };
    SafeInt: { Input: number; Output: number };
  };
}

export type Types = PothosSchemaTypes.ExtendDefaultTypes<OwnTypes>;
export type Builder = PothosSchemaTypes.SchemaBuilder<Types>;

/** Defines a part of the schema on first use, once for each builder. */
export const perBuilder: <Part>(define: (builder: Builder) => Part) => (builder: Builder) => Part = createContextCache;

export function createBuilder(): Builder {
  const builder = new SchemaBuilder<OwnTypes>({
    plugins: [PrismaPlugin, RelayPlugin],
    defaultFieldNullability: false,
    prisma: { client: ({ prisma }) => prisma, dmmf: getDatamodel() },
    relay: {
      // Ids are readable, so the schema resolves them itself.
      nodeQueryOptions: false,
      nodesQueryOptions: false,
      nodeTypeOptions: { description: "Anything that `node` can fetch by its id." },
      idFieldOptions: { description: "Unique among all nodes." },
      pageInfoTypeOptions: { description: "Where a page stands in its list." },
      hasNextPageFieldOptions: { description: "Whether more follows. Go by this, not by the length of the page." },
      hasPreviousPageFieldOptions: { description: "Whether something may come before this page." },
      startCursorFieldOptions: { description: "The first item's cursor. Pass as `before` for the page before." },
      endCursorFieldOptions: { description: "Pass as `after` for the next page." },
    },
  });
  builder.queryType({
    description: "What is open, what changed, what was known that day, and whether a copy is exact.",
  });
  builder.mutationType({
    description: "Writing records needs an admin key, and returns once the events are published.",
  });
  builder.subscriptionType({ description: "The feed, pushed over graphql-ws." });
  return builder;
}
