// Writes schema.graphql and the documents' JSON Schemas from the source. With --database, which takes some seconds
// more, it writes prisma/schema.sql too.
import { writeFileSync } from "node:fs";
import { printSchema } from "graphql";
import { z } from "zod";
import { createSchema } from "../src/graphql/schema.ts";
import { catalogueSubjects } from "../src/records/subjects.ts";
import { dumpDatabaseSchema } from "./database-schema.ts";

writeFileSync("schema.graphql", `${printSchema(createSchema())}\n`);
if (process.argv.includes("--database")) writeFileSync("prisma/schema.sql", await dumpDatabaseSchema());

for (const subject of Object.values(catalogueSubjects)) {
  const jsonSchema = { title: `Tidemark ${subject.name}`, ...z.toJSONSchema(subject.schema, { io: "input" }) };
  writeFileSync(`docs/${subject.name}.schema.json`, `${JSON.stringify(jsonSchema, null, 2)}\n`);
}
