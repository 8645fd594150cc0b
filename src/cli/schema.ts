import { Command } from "commander";
import { loadConfig } from "./config.ts";

export const schemaCommand = new Command("schema")
  .description("print the GraphQL schema, with what the config adds; needs no database")
  .action(async () => {
    const [{ printSchema }, { createSchema }, { extend }] = await Promise.all([
      import("graphql"),
      import("../graphql/schema.ts"),
      loadConfig(),
    ]);
    console.log(printSchema(createSchema({ extend })));
  });
