import { existsSync } from "node:fs";
import { Command } from "commander";
import { invalid, messageOf } from "../errors.ts";
import { loadConfig, loadSettings } from "./config.ts";
import { withOpenDatabase } from "./database.ts";

async function readTables() {
  const [{ loadTables }, { databaseUrl, dataDir }] = await Promise.all([import("../tables/load.ts"), loadSettings()]);
  // Opening an embedded database that is not there would create it.
  if (!databaseUrl && !existsSync(dataDir)) return undefined;
  return withOpenDatabase(loadTables).catch((error) => {
    throw invalid(`Cannot read the tracked tables. ${messageOf(error)} With --no-tables, this needs no database.`);
  });
}

async function printSchemaOf(options: { tables: boolean; public?: boolean }) {
  const [{ printSchema }, { createUsableSchema }, { NO_TABLES, partOf }, { extend }] = await Promise.all([
    import("graphql"),
    import("../graphql/usable-schema.ts"),
    import("../tables/model.ts"),
    loadConfig(),
  ]);
  const all = (options.tables && (await readTables())) || NO_TABLES;
  const tables = partOf(all, ({ isPublic }) => isPublic || !options.public);
  console.log(printSchema(createUsableSchema({ extend, tables }, console.error)));
}

export const schemaCommand = new Command("schema")
  .description("print the GraphQL schema, with the tracked tables and what the config adds")
  .option("--public", "leave out private tables, as callers who are no admins see it")
  .option("--no-tables", "leave out all tracked tables, and open no database")
  .action(printSchemaOf);
