import { readdirSync, readFileSync } from "node:fs";
import { sep } from "node:path";
import type { CodegenConfig } from "@graphql-codegen/cli";
import { buildSchema } from "graphql";
import { cacheFactsModule } from "./scripts/cache-facts.ts";

/** Each has its own `generated/`, so that no bundle carries another's queries. */
const FOLDERS = ["src/client", "src/explorer", "examples", "test"];

const operationFiles = ["src", "examples", "test"]
  .flatMap((root) => readdirSync(root, { recursive: true }).map((path) => `${root}/${path}`.replaceAll(sep, "/")))
  .filter((path) => path.endsWith(".graphql") && !path.includes("/node_modules/"));

const outputs = FOLDERS.flatMap((folder) => {
  const documents = operationFiles.filter((path) => path.startsWith(`${folder}/`));
  // What the preset writes for no operations does not compile.
  if (documents.length === 0) return [];
  return [[`${folder}/generated/`, { preset: "client", presetConfig: { fragmentMasking: false }, documents }]];
});

export default {
  schema: "schema.graphql",
  importExtension: ".ts",
  config: {
    // Operations stay strings, so that no GraphQL parser is needed at run time.
    documentMode: "string",
    useTypeImports: true,
    strictScalars: true,
    scalars: { ID: "string", DateTime: "string", SafeInt: "number", JSON: "unknown" },
  },
  generates: { ...Object.fromEntries(outputs), "src/client/generated/cache-facts.ts": { plugins: ["cache-facts"] } },
  // The preset loads its own plugins.
  pluginLoader: () => ({ plugin: () => cacheFactsModule(buildSchema(readFileSync("schema.graphql", "utf8"))) }),
} satisfies CodegenConfig;
