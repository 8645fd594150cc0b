import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { canStartCluster, startCluster } from "./cluster.ts";

/** Leaves an empty embedded database for tests to copy, which is several times quicker than making one. */
async function useEmbedded() {
  const template = await mkdtemp(join(tmpdir(), "tidemark-"));
  // Not migrated, or all copies would be one feed. In a process of its own, since set-up files lack import.meta.resolve.
  const open = `import { openEmbedded } from "./src/db/embedded/embedded.ts";
    await (await openEmbedded(process.argv[1])).close();`;
  execFileSync(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", open, template]);
  delete process.env.TEST_DATABASE_URL;
  process.env.TEST_EMBEDDED_TEMPLATE = template;
  return () => rm(template, { recursive: true });
}

/** Leaves the server that all test files share in TEST_DATABASE_URL, which the workers inherit. */
export default async function setup() {
  if (process.env.TIDEMARK_TEST_EMBEDDED === "1") return useEmbedded();
  if (process.env.TEST_DATABASE_URL) return;
  if (!canStartCluster) {
    const advice = "Install Postgres (pg_config and initdb) or set TEST_DATABASE_URL.";
    if (process.env.CI === "true") throw new Error(`CI must not skip the tests that need Postgres. ${advice}`);
    console.warn(`Testing on the embedded database, and skipping what needs two sessions. ${advice}`);
    return useEmbedded();
  }
  const cluster = await startCluster({ settings: { fsync: "off", max_connections: "300" } });
  process.env.TEST_DATABASE_URL = cluster.url;
  return cluster.destroy;
}
