import { execFile, execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { appendFile, chown, mkdtemp, readFile, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

export interface Cluster {
  /** The `postgres` database, as the superuser. */
  url: string;
  port: number;
  dataDir: string;
  /** Creates an empty database and returns its URL. */
  createDatabase(): Promise<string>;
  start(): Promise<void>;
  stop(mode?: "smart" | "fast" | "immediate"): Promise<void>;
  /** Stops without a checkpoint, so the next start has to recover. */
  crash(): Promise<void>;
  destroy(): Promise<void>;
}

const binDir = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim();

/** Client-only installations have pg_config but no initdb. */
export const canStartCluster = !!binDir && existsSync(join(binDir, "initdb"));

export const pgBin = (name: string) => join(binDir ?? "", name);

export async function runSql(url: string, sql: string) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

export async function createDatabaseOn(serverUrl: string, template = "template0") {
  const name = `tidemark_test_${randomBytes(6).toString("hex")}`;
  await runSql(serverUrl, `CREATE DATABASE ${name} TEMPLATE ${template} ENCODING 'UTF8'`);
  const url = new URL(serverUrl);
  url.pathname = name;
  return { name, url: url.href };
}

/** Postgres refuses to run as root. */
export function unprivilegedUser() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

export async function freePort() {
  const server = createServer();
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const { port } = server.address() as AddressInfo;
  await new Promise((closed) => server.close(closed));
  return port;
}

/** Starts a throwaway server, or with `replicaOf` a streaming standby of another. */
export async function startCluster(
  options: { settings?: Record<string, string>; replicaOf?: Cluster } = {},
): Promise<Cluster> {
  const root = await mkdtemp(join(tmpdir(), "tidemark-pg-"));
  const dataDir = join(root, "data");
  const log = join(root, "log");
  const user = unprivilegedUser();
  if (user) await chown(root, user.uid, user.gid);
  const run = (name: string, ...args: string[]) =>
    promisify(execFile)(pgBin(name), ["-D", dataDir, ...args], { ...user, cwd: root });

  if (options.replicaOf) await run("pg_basebackup", "-d", options.replicaOf.url, "-R", "-c", "fast", "--no-sync");
  else await run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync");

  const port = await freePort();
  const settings = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...options.settings };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = '${`${value}`.replaceAll("'", "''")}'\n`);
  await appendFile(join(dataDir, "postgresql.conf"), lines.join(""));

  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const cluster: Cluster = {
    url,
    port,
    dataDir,
    createDatabase: async () => (await createDatabaseOn(url)).url,
    async start() {
      await run("pg_ctl", "start", "-w", "-l", log).catch(async (cause) => {
        throw new Error(`Postgres did not start:\n${await readFile(log, "utf8")}`, { cause });
      });
    },
    async stop(mode = "fast") {
      await run("pg_ctl", "stop", "-w", "-m", mode);
    },
    crash: () => cluster.stop("immediate"),
    async destroy() {
      if (existsSync(join(dataDir, "postmaster.pid"))) await cluster.crash();
      await rm(root, { recursive: true, force: true });
    },
  };
  await cluster.start();
  return cluster;
}
