import { canStartCluster, startCluster } from "./cluster.ts";

/** Leaves the server that all test files share in TEST_DATABASE_URL, which the workers inherit. */
export default async function setup() {
  if (process.env.TIDEMARK_TEST_EMBEDDED === "1") {
    delete process.env.TEST_DATABASE_URL;
    return;
  }
  if (process.env.TEST_DATABASE_URL) return;
  if (!canStartCluster) {
    const advice = "Install Postgres (pg_config and initdb) or set TEST_DATABASE_URL.";
    if (process.env.CI === "true") throw new Error(`CI must not skip the tests that need Postgres. ${advice}`);
    console.warn(`Testing on the embedded database, and skipping what needs two sessions. ${advice}`);
    return;
  }
  const cluster = await startCluster({ settings: { fsync: "off", max_connections: "300" } });
  process.env.TEST_DATABASE_URL = cluster.url;
  return cluster.destroy;
}
