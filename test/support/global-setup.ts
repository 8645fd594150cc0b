import { execFileSync } from "node:child_process";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { TestProject } from "vitest/node";
import { compile } from "../../scripts/compile.ts";
import { root, runCli } from "./cli.ts";
import { canStartCluster, createDatabaseOn, runSql, startCluster } from "./cluster.ts";

const cleanups: (() => Promise<void>)[] = [];

async function temporaryFolder(prefix: string) {
  const folder = await mkdtemp(prefix);
  cleanups.push(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** Any command migrates the database that it opens. */
async function migrate(env: Record<string, string>) {
  const { code, stderr } = await runCli(["source", "list"], env);
  if (code) throw new Error(`The template database could not be migrated: ${stderr}`);
}

/** Leaves an empty and a migrated data directory. A copy is several times quicker than a new one. */
async function useEmbedded(build: string) {
  const templates = await temporaryFolder(join(tmpdir(), "tidemark-"));
  // In a process of its own, since set-up files lack import.meta.resolve.
  const open = `import { openEmbedded } from "./db/embedded/embedded.js";
    await (await openEmbedded(process.argv[1])).close();`;
  execFileSync(process.execPath, ["--input-type=module", "--eval", open, `${templates}/empty`], { cwd: build });
  await cp(`${templates}/empty/postgres`, `${templates}/migrated/postgres`, { recursive: true });
  await migrate({ TIDEMARK_DATA_DIR: `${templates}/migrated` });
  process.env.TEST_EMBEDDED_TEMPLATES = templates;
}

async function usePostgres(serverUrl: string) {
  const { name, url } = await createDatabaseOn(serverUrl);
  cleanups.push(() => runSql(serverUrl, `DROP DATABASE ${name} WITH (FORCE)`));
  await migrate({ DATABASE_URL: url });
  process.env.TEST_DATABASE_URL = serverUrl;
  process.env.TEST_DATABASE_TEMPLATE = name;
}

async function findServer() {
  if (process.env.TIDEMARK_TEST_EMBEDDED === "1") return undefined;
  if (process.env.TEST_DATABASE_URL) return process.env.TEST_DATABASE_URL;
  if (!canStartCluster) {
    const advice = "Install Postgres (pg_config and initdb) or set TEST_DATABASE_URL.";
    if (process.env.CI === "true") throw new Error(`CI must not skip the tests that need Postgres. ${advice}`);
    console.warn(`Testing on the embedded database, and skipping what needs two sessions. ${advice}`);
    return undefined;
  }
  const cluster = await startCluster({ settings: { fsync: "off", full_page_writes: "off", max_connections: "300" } });
  cleanups.push(cluster.destroy);
  return cluster.url;
}

/** Builds the command and the template database once, and names them in the environment, which workers inherit. */
export async function setup(project: TestProject) {
  const build = await temporaryFolder(`${root}.test-build-`);
  const rebuild = () => compile(basename(build), "--noCheck --declaration false");
  await rebuild();
  project.onTestsRerun(rebuild);
  process.env.TEST_BUILD = build;

  const serverUrl = await findServer();
  delete process.env.TEST_DATABASE_URL;
  await (serverUrl ? usePostgres(serverUrl) : useEmbedded(build));
}

export async function teardown() {
  for (const cleanup of cleanups.reverse()) await cleanup();
}
