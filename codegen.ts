import type { CodegenConfig } from "@graphql-codegen/cli";

/** Types the operations found in a folder, into its own `generated/`, so that no bundle carries another's queries. */
const typed = (folder: string, files: string): CodegenConfig["generates"] => ({
  [`${folder}/generated/`]: {
    preset: "client",
    presetConfig: { fragmentMasking: false },
    documents: [`${folder}/**/${files}`, "!**/generated/**", "!**/node_modules/**"],
  },
});

export default {
  schema: "schema.graphql",
  ignoreNoDocuments: true,
  importExtension: ".ts",
  config: {
    // Operations stay strings, so that no GraphQL parser is needed at run time.
    documentMode: "string",
    useTypeImports: true,
    strictScalars: true,
    scalars: { ID: "string", DateTime: "string", SafeInt: "number", JSON: "unknown" },
  },
  generates: {
    ...typed("src/client", "*.graphql"),
    ...typed("src/explorer", "*.{graphql,ts}"),
    ...typed("examples", "*.{graphql,ts}"),
    ...typed("test", "*.graphql"),
  },
} satisfies CodegenConfig;
