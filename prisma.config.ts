import { defineConfig } from "prisma/config";

// Tidemark applies its own migrations. Naming any file as the schema engine keeps `generate` from downloading one.
if (process.argv.some((argument) => ["generate", "validate", "format"].includes(argument))) {
  process.env.PRISMA_SCHEMA_ENGINE_BINARY ??= process.execPath;
}

export default defineConfig({ schema: "prisma/schema.prisma" });
