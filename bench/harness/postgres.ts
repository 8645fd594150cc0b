import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { pgBin, startCluster } from "../../test/support/cluster.ts";

export const run = promisify(execFile);

/** Durability stays at its defaults: fsync, synchronous commits and full page writes. */
const SETTINGS = {
  shared_buffers: "2GB",
  effective_cache_size: "8GB",
  work_mem: "32MB",
  maintenance_work_mem: "1GB",
  max_wal_size: "8GB",
  checkpoint_timeout: "30min",
  random_page_cost: "1.1",
  jit: "off",
  timezone: "UTC",
  shared_preload_libraries: "pg_stat_statements",
};

export async function connect(url: string): Promise<pg.Client> {
  const client = new pg.Client(url);
  await client.connect();
  return client;
}

export async function sql<Row>(url: string, text: string, values?: unknown[]): Promise<Row[]> {
  const client = await connect(url);
  return (await client.query(text, values).finally(() => client.end())).rows;
}

export const psql = (url: string, ...args: string[]) => run(pgBin("psql"), [url, "-Xq", "-vON_ERROR_STOP=1", ...args]);

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** Starts a private cluster whose data outlives the run, in `folder`. */
export async function startPostgres(folder: string) {
  const kept = join(folder, "postgres");
  const cluster = await startCluster({ settings: SETTINGS });
  await cluster.stop();
  const configuration = await readFile(join(cluster.dataDir, "postgresql.conf"), "utf8");
  await mkdir(folder, { recursive: true });
  if (existsSync(join(kept, "postmaster.pid"))) {
    await cluster.destroy();
    throw new Error(`Another run uses ${folder}. If none does, run: pg_ctl stop -D ${kept}`);
  }
  if (existsSync(kept)) await rm(cluster.dataDir, { recursive: true });
  else await run("mv", [cluster.dataDir, kept]);
  await symlink(kept, cluster.dataDir);

  const startWith = async (more: string) => {
    await writeFile(join(kept, "postgresql.conf"), configuration + more);
    await cluster.start();
  };
  await startWith("");
  const admin = <Row>(text: string, values?: unknown[]) => sql<Row>(cluster.url, text, values);
  await admin("CREATE EXTENSION IF NOT EXISTS pg_stat_statements");
  const urlOf = (name: string) => new URL(name, cluster.url).href;
  const drop = (name: string) => admin(`DROP DATABASE IF EXISTS ${name} WITH (FORCE)`);

  return {
    admin,
    urlOf,
    drop,
    names: async () => (await admin<{ datname: string }>("SELECT datname FROM pg_database")).map((row) => row.datname),
    async create(name: string, template = "template0") {
      await drop(name);
      await admin(`CREATE DATABASE ${name} TEMPLATE ${template} STRATEGY file_copy`);
      return urlOf(name);
    },
    /** How many statements a database runs during `work`. */
    async countStatements(url: string, work: () => Promise<unknown>) {
      await admin("SELECT pg_stat_statements_reset()");
      await work();
      const [row] = await admin<{ calls: string }>(
        "SELECT sum(calls) AS calls FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid WHERE datname = $1",
        [new URL(url).pathname.slice(1)],
      );
      return Number(row?.calls);
    },
    /** Restarts with more lines of configuration for the time of `work`. */
    async withSettings<Result>(lines: string[], work: () => Promise<Result>) {
      await cluster.stop();
      try {
        await startWith(`${lines.join("\n")}\n`);
        return await work().finally(() => cluster.stop());
      } finally {
        await startWith("");
      }
    },
    async stop() {
      await cluster.stop();
      await cluster.destroy();
    },
  };
}
