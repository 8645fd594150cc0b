import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { type Embedded, openEmbedded } from "../../src/db/embedded/embedded.ts";
import { prepareLayout } from "../../src/db/embedded/layout.ts";
import { encode } from "../../src/db/embedded/wire.ts";
import { canStartCluster, pgBin } from "../support/cluster.ts";

let dataDir: string;
let embedded: Embedded;
const clients: pg.Client[] = [];

beforeAll(async () => {
  dataDir = await mkdtemp(join(tmpdir(), "tidemark-"));
  embedded = await openEmbedded(dataDir);
});
afterEach(() => Promise.all(clients.splice(0).map((client) => client.end())));
afterAll(async () => {
  await embedded.close();
  await rm(dataDir, { recursive: true });
});

async function newClient(config = {}) {
  const client = new pg.Client({ connectionString: embedded.url, ...config }).on("error", () => {});
  clients.push(client);
  await client.connect();
  return client;
}

const value = async (client, text: string, values?: unknown[]) =>
  (await client.query({ text, values, rowMode: "array" })).rows[0]?.[0];

describe("clients sharing the session", () => {
  test("each gets its own answers, errors and transactions", async () => {
    const pool = new pg.Pool({ connectionString: embedded.url });
    await pool.query("CREATE TABLE mixed (n int)");
    const kinds = [
      async (n) => expect(await value(pool, "SELECT $1::int", [n])).toBe(n),
      async (n) => expect(await value(pool, `SELECT ${n}`)).toBe(n),
      (n) => expect(pool.query("SELECT $1::int", [`x${n}`])).rejects.toThrow(`"x${n}"`),
      ...["COMMIT", "ROLLBACK"].map((end) => async (n) => {
        const client = await pool.connect();
        await client.query("BEGIN; CREATE TEMP TABLE staged (n int) ON COMMIT DROP");
        await client.query("INSERT INTO staged VALUES ($1)", [n]);
        await client.query("INSERT INTO mixed TABLE staged");
        await client.query(end);
        client.release();
      }),
    ];
    await Promise.all(Array.from({ length: 500 }, (_, n) => kinds[n % 5](n)));
    const committed = Array.from({ length: 100 }, (_, i) => i * 5 + 3);
    expect(await value(pool, "SELECT array_agg(n ORDER BY n) FROM mixed")).toEqual(committed);
    await pool.end();
  });

  test("a client that vanishes is rolled back, in a transaction or a half-sent statement", async () => {
    const [other, inTransaction, flushed] = [await newClient(), await newClient(), await newClient()];
    await other.query("CREATE TABLE abandoned (n int)");
    await inTransaction.query("BEGIN; INSERT INTO abandoned VALUES (1)");
    inTransaction.connection.stream.destroy();

    const { connection } = flushed;
    connection.removeAllListeners("parseComplete").removeAllListeners("commandComplete");
    connection.parse({ text: "INSERT INTO abandoned VALUES (2)" });
    connection.bind({});
    connection.execute({});
    connection.flush();
    await once(connection, "commandComplete");
    connection.stream.destroy();
    expect(await value(other, "SELECT count(*)::int FROM abandoned")).toBe(0);
  });

  test("notifications reach those who listen, and nobody else", async () => {
    const heard: string[][] = [[], [], [], []];
    const [first, second, undecided, sender] = await Promise.all(
      heard.map(async (list) =>
        (await newClient()).on("notification", ({ channel, payload }) => list.push(`${channel}:${payload}`)),
      ),
    );
    await first.query('LISTEN Feed; /* too */ LISTEN "Odd ""one"""');
    await second.query("LISTEN feed");
    await undecided.query("BEGIN; LISTEN feed; ROLLBACK");
    await sender.query("SELECT pg_notify($1, $2)", ["feed", "café"]);
    await sender.query("BEGIN; NOTIFY feed, 'never'; ROLLBACK");
    await second.query("UNLISTEN *");
    await sender.query(`NOTIFY feed, 'later'; NOTIFY "Odd ""one"""`);
    await Promise.all(clients.map((client) => client.query("SELECT")));
    expect(heard).toEqual([["feed:café", "feed:later", 'Odd "one":'], ["feed:café"], [], []]);
  });

  test("settings stay with the client that made them", async () => {
    const show =
      "SELECT array[current_setting('timezone'), current_setting('datestyle'), current_setting('search_path')]";
    const [plain, changed] = [await newClient(), await newClient()];
    const atStartup = await newClient({ options: "-c timezone=Europe/Paris" });
    const defaults = await value(plain, show);
    await changed.query("SET TIME ZONE 'Asia/Tokyo'; SET datestyle = German");
    await changed.query("SELECT set_config('search_path', '', false)");
    await changed.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL timezone = 'Africa/Cairo'; COMMIT");
    await changed.query("BEGIN; SET LOCAL jit = off; SET work_mem = '7MB'; COMMIT");
    expect(await value(plain, show)).toEqual(defaults);
    expect(await value(plain, "SHOW work_mem")).toBe("4MB");
    expect(await value(changed, show)).toEqual(["Asia/Tokyo", "German, DMY", ""]);
    expect(await value(changed, "SHOW work_mem")).toBe("7MB");
    expect(await value(atStartup, show)).toEqual(["Europe/Paris", ...defaults.slice(1)]);
    await changed.query("RESET ALL");
    expect(await value(changed, show)).toEqual(defaults);
  });

  test("a 50 MB parameter goes in and comes back", async () => {
    const text = "0123456789".repeat(5_000_000);
    expect((await value(await newClient(), "SELECT $1::text", [text])) === text).toBe(true);
  });

  test.skipIf(!canStartCluster)("psql connects with the same URL", async () => {
    const { stdout } = await promisify(execFile)(pgBin("psql"), ["-XAtc", "SELECT 6 * 7", embedded.url]);
    expect(stdout).toBe("42\n");
  });
});

describe("bad requests harm nobody else", () => {
  test.each([
    ["CREATE TEMP TABLE copied (n int); COPY copied FROM STDIN", /cannot COPY FROM STDIN/],
    ["CREATE FUNCTION deep() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN deep(); END'; SELECT deep()", /stack depth/],
  ])("%s", async (sql, message) => {
    const client = await newClient();
    await expect(client.query(sql)).rejects.toThrow(message);
    expect(await value(client, "SELECT $1::int", [1])).toBe(1);
  });

  test("an unknown setting at startup", async () => {
    const [other, client] = [await newClient(), await newClient({ options: "-c timezone=Nowhere/Land" })];
    await expect(client.query("SELECT")).rejects.toThrow(/Nowhere/);
    expect(await value(other, "SELECT 1")).toBe(1);
  });

  test.each([
    [Buffer.from("Q\x7f\0\0\0"), "up to 256 MiB"],
    [Buffer.from("Q\0\0\0\0"), "invalid message length"],
    [encode("?"), "invalid message type"],
  ])("malformed message %#", async (bytes, message) => {
    const other = await newClient();
    const socket = connect((await prepareLayout(dataDir)).socket);
    socket.write(bytes);
    expect((await socket.toArray()).join("")).toContain(message);
    expect(await value(other, "SELECT 1")).toBe(1);
  });
});

describe("maintenance", () => {
  test("reclaims dead rows and gathers statistics", async () => {
    const client = await newClient();
    await client.query(`CREATE TABLE queue AS SELECT generate_series(1, 5000) AS n; DELETE FROM queue;
      CREATE TABLE grown AS SELECT generate_series(1, 5000) AS n`);
    await expect.poll(() => value(client, "SELECT pg_relation_size('queue')::int")).toBe(0);
    await expect.poll(() => value(client, "SELECT n_distinct FROM pg_stats WHERE tablename = 'grown'")).toBe(-1);
  });

  test("checkpoints once the log has grown", async () => {
    const client = await newClient();
    const before = await value(client, "SELECT pg_current_wal_insert_lsn()");
    await client.query("SELECT pg_logical_emit_message(true, '', repeat('x', 1000000)) FROM generate_series(1, 70)");
    await expect.poll(() => value(client, "SELECT redo_lsn > $1 FROM pg_control_checkpoint()", [before])).toBe(true);
  });
});
