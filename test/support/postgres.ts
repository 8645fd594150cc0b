import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createDatabaseOn, runSql } from "./cluster.ts";

export { canStartCluster, pgBin, startCluster } from "./cluster.ts";

export interface TestDatabase {
  /** The settings that point Tidemark at this database. */
  env: Record<string, string>;
  /** Absent on the embedded database. */
  url?: string;
  drop(): Promise<void>;
}

const serverUrl = process.env.TEST_DATABASE_URL;

export const hasPostgres = !!serverUrl;

async function copyTemplate(template: "empty" | "migrated"): Promise<TestDatabase> {
  if (!serverUrl) {
    const dataDir = await mkdtemp(join(tmpdir(), "tidemark-"));
    await cp(`${process.env.TEST_EMBEDDED_TEMPLATES}/${template}/postgres`, `${dataDir}/postgres`, { recursive: true });
    return { env: { TIDEMARK_DATA_DIR: dataDir }, drop: () => rm(dataDir, { recursive: true, force: true }) };
  }
  const { name, url } = await createDatabaseOn(
    serverUrl,
    template === "empty" ? undefined : process.env.TEST_DATABASE_TEMPLATE,
  );
  return { env: { DATABASE_URL: url }, url, drop: () => runSql(serverUrl, `DROP DATABASE ${name} WITH (FORCE)`) };
}

/** An empty database: on the shared Postgres if there is one, else embedded. */
export const createTestDatabase = () => copyTemplate("empty");

/** A migrated database. All copies are one feed until `openTestDatabase` has given each its own nonce. */
export const copyMigratedDatabase = () => copyTemplate("migrated");
