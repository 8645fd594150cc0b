import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs, { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { openCluster } from "../../src/db/embedded/cluster.ts";
import { openEmbedded } from "../../src/db/embedded/embedded.ts";
import { prepareLayout } from "../../src/db/embedded/layout.ts";
import { claimLock, reachHolder } from "../../src/db/embedded/lock.ts";

let dataDir: string;
const cleanups: (() => unknown)[] = [];

beforeEach(async () => {
  dataDir = await mkdtemp(join(tmpdir(), "tidemark-"));
});
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  await rm(dataDir, { recursive: true, maxRetries: 5 });
});

async function open(directory = dataDir) {
  const embedded = await openEmbedded(directory);
  cleanups.push(embedded.close);
  return embedded;
}

async function connect({ url }) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  cleanups.push(() => client.end());
  return client;
}

/** Another command, which runs `body` with a connected `client`. */
function command(body: string) {
  const script = `
    import pg from "pg";
    import { openEmbedded } from "./src/db/embedded/embedded.ts";
    const embedded = await openEmbedded(process.argv[1]);
    const client = new pg.Client(embedded.url);
    await client.connect();
    ${body};
    await client.end();
    await embedded.close();`;
  const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script, dataDir], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const exited = once(child, "close").then(([code]) => code);
  const kill = () => child.kill("SIGKILL") && exited;
  cleanups.push(kill);
  return { child, lines, exited, kill };
}

function hostStartedBy(pid: number | undefined) {
  const processes = execFileSync("ps", ["-Ao", "pid=,ppid=,args="], { encoding: "utf8" });
  const [, host] = processes.match(new RegExp(`^ *(\\d+) +${pid} tidemark-db`, "m")) ?? [];
  if (!host) throw new Error(`Process ${pid} has started no host`);
  return Number(host);
}

async function isHosted() {
  const link = await reachHolder((await prepareLayout(dataDir)).socketDir);
  link?.destroy();
  return !!link;
}

test("commands that start together share one database, and the last one shuts it down", async () => {
  const commands = [1, 2, 3].map(() =>
    command(`await client.query("CREATE TABLE IF NOT EXISTS t (n int)");
      for (let n = 0; n < 100; n++) await client.query("INSERT INTO t VALUES ($1)", [n])`),
  );
  expect(await Promise.all(commands.map(({ exited }) => exited))).toEqual([0, 0, 0]);
  expect(await isHosted()).toBe(false);
  const client = await connect(await open());
  expect((await client.query("TABLE t")).rowCount).toBe(300);
  expect((await client.query("SELECT FROM pg_stats WHERE tablename = 't'")).rowCount).toBe(1);
});

test.each(["closes", "is killed"])("a transaction goes on when the command that started first %s", async (end) => {
  const first = command(`console.log(embedded.url); await process.stdin.toArray()`);
  await expect.poll(() => first.lines).toHaveLength(1);
  const embedded = await open();
  expect(embedded.url).toBe(first.lines[0]);
  const client = await connect(embedded);
  await client.query("BEGIN; CREATE TABLE t AS SELECT 1 AS n");
  if (end === "closes") first.child.stdin.end();
  else await first.kill();
  expect(await first.exited).toBe(end === "closes" ? 0 : null);
  await client.query("COMMIT");
  expect((await client.query("TABLE t")).rows).toEqual([{ n: 1 }]);
});

test("ready() restarts a killed host, with every acknowledged write and no other", async () => {
  const embedded = await open();
  for (let round = 1; round <= 3; round++) {
    const client = await connect(embedded);
    await client.query("CREATE TABLE IF NOT EXISTS t (n int)");
    for (let n = 0; n < 50; n++) await client.query("INSERT INTO t VALUES ($1)", [n]);
    await client.query("BEGIN; DELETE FROM t");
    process.kill(hostStartedBy(process.pid), "SIGKILL");
    await expect(client.query("COMMIT")).rejects.toThrow();
    await Promise.all([embedded.ready(), embedded.ready()]);
    expect((await (await connect(embedded)).query("TABLE t")).rowCount).toBe(round * 50);
  }
});

test("a statement that crashes Postgres commits nothing", async () => {
  const embedded = await open();
  const client = await connect(embedded);
  await client.query("CREATE TABLE t (document jsonb)");
  const overflow = "INSERT INTO t SELECT (repeat('[', n) || repeat(']', n))::jsonb FROM unnest($1::int[]) AS n";
  await expect(client.query(overflow, [[1, 10_000_000]])).rejects.toThrow(/terminated/);
  await embedded.ready();
  expect((await (await connect(embedded)).query("TABLE t")).rowCount).toBe(0);
});

test("a kill during the first start leaves nothing in the way", async () => {
  const first = command("");
  const draft = join(dataDir, "postgres.new");
  await expect.poll(() => existsSync(join(draft, "base")), { interval: 2, timeout: 100_000 }).toBe(true);
  process.kill(hostStartedBy(first.child.pid), "SIGKILL");
  await first.kill();
  expect(await readdir(dataDir)).not.toContain("postgres");
  expect((await (await connect(await open())).query("SELECT")).rowCount).toBe(1);
  expect(existsSync(draft)).toBe(false);
});

test("the host does not outlive a killed command, even in an endless query", async () => {
  const only = command(`const endless = client.query("DO 'BEGIN LOOP END LOOP; END'");
    setTimeout(console.log, 200); await endless`);
  await expect.poll(() => only.lines).toHaveLength(1);
  await only.kill();
  await expect.poll(isHosted).toBe(false);
});

test("of many claims on a free or stale lock, exactly one wins", async () => {
  const { socketDir } = await prepareLayout(dataDir);
  for (let round = 0; round < 20; round++) {
    const servers = Array.from({ length: 10 }, () => createServer((socket) => socket.destroy()));
    const won = await Promise.all(
      servers.map(async (server) => !(await reachHolder(socketDir))?.destroy() && claimLock(socketDir, server)),
    );
    expect(won.filter(Boolean)).toHaveLength(1);
    await Promise.all(servers.map((server) => new Promise((closed) => server.close(closed))));
    expect(await readdir(join(socketDir, "lock"))).toHaveLength(1);
  }
});

test("a long, odd path works, and only its owner can reach the socket", async () => {
  const directory = join(dataDir, "é ,%'".repeat(30));
  await mkdir(join(directory, "run"), { recursive: true, mode: 0o755 });
  const embedded = await open(directory);
  const { socketDir, cluster } = await prepareLayout(directory);
  for (const path of [socketDir, cluster]) expect((await stat(path)).mode & 0o077).toBe(0);
  await rm(socketDir);
  await embedded.ready();
  expect((await (await connect(embedded)).query("SELECT")).rowCount).toBe(1);
  await rm(socketDir);
});

test("another major's directory is refused and left alone", async () => {
  await mkdir(join(dataDir, "postgres"));
  await writeFile(join(dataDir, "postgres/PG_VERSION"), "16\n");
  await expect(openEmbedded(dataDir)).rejects.toThrow(/written by Postgres 16, and this Tidemark embeds Postgres \d+/);
  expect(await readdir(join(dataDir, "postgres"))).toEqual(["PG_VERSION"]);
  expect(await isHosted()).toBe(false);
});

test("every commit flushes the log to disk", async () => {
  const postgres = await openCluster(join(dataDir, "postgres"));
  await postgres.exec("CREATE TABLE t (n int)");
  const [segment] = (await postgres.query("SELECT pg_walfile_name(pg_current_wal_lsn()) AS name")).rows;
  const flushed: number[] = [];
  const { fsyncSync } = fs;
  const spy = vi.spyOn(fs, "fsyncSync").mockImplementation((fd) => {
    flushed.push(fs.fstatSync(fd).ino);
    fsyncSync(fd);
  });
  for (let n = 0; n < 5; n++) await postgres.exec("INSERT INTO t VALUES (1)");
  spy.mockRestore();
  await postgres.close();
  expect(flushed).toEqual(Array(5).fill((await stat(join(dataDir, "postgres/pg_wal", segment.name))).ino));
});
