import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { OriginPolicy } from "../../src/server/origin-policy.ts";
import { readSettings } from "../../src/settings.ts";
import { apiAt, eventually } from "../support/api.ts";
import { runCli, serveCli } from "../support/cli.ts";
import { createTestDatabase, hasPostgres } from "../support/postgres.ts";

const SOURCES = "{ sources { id recordCount } changes { latestSeq } }";

test("the sample loads once into an empty embedded database, which an import can use meanwhile", async () => {
  const env = { TIDEMARK_DATA_DIR: await mkdtemp(`${tmpdir()}/tidemark-`) };
  onTestFinished(() => rm(env.TIDEMARK_DATA_DIR, { recursive: true }));
  const server = await serveCli(env, ["--sample"]);
  onTestFinished(() => void server.child.kill());
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/graphql$/);
  const api = apiAt(server.url);
  expect(new Set((await api.feed()).map(({ type }) => type)).size).toBeGreaterThanOrEqual(6);
  const subscriber = await api.subscribe("subjectId");
  expect(await runCli(["import", "examples/subsidies.json", "--source", "mine"], env)).toMatchObject({ code: 0 });
  await eventually(() =>
    expect(subscriber.events).toEqual([{ subjectId: "mine:night-school" }, { subjectId: "mine:orchard" }]),
  );
  const before = await api.query(SOURCES);
  expect(before.sources).toEqual([
    { id: "mine", recordCount: 2 },
    { id: "sample", recordCount: 6 },
  ]);
  expect(await server.stop()).toBe(0);

  const again = await serveCli(env, ["--sample"]);
  onTestFinished(() => void again.child.kill());
  expect(await apiAt(again.url).query(SOURCES)).toEqual(before);
  expect(await again.stop("SIGINT")).toBe(0);
});

test.skipIf(!hasPostgres)("the sample never goes into Postgres", async () => {
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  const server = await serveCli(database.env, ["--sample"]);
  onTestFinished(async () => void (await server.stop()));
  expect((await apiAt(server.url).query(SOURCES)).sources).toEqual([]);
});

test("a server that others can reach refuses an admin key that they could guess", () => {
  const origins = (env: object) => () => new OriginPolicy(readSettings({ TIDEMARK_ADMIN_KEY: "secret", ...env }));
  expect(origins({})).not.toThrow();
  for (const env of [{ HOST: "0.0.0.0" }, { TIDEMARK_TRUSTED_PROXY: "loopback" }])
    expect(origins(env)).toThrow("16 characters");
});

test("an unreachable database gets one plain sentence, without its password", async () => {
  const closed = createServer().listen(0, "127.0.0.1");
  await once(closed, "listening");
  const { port } = closed.address() as { port: number };
  await once(closed.close(), "close");
  expect(await runCli(["tick"], { DATABASE_URL: `postgres://me:secret@127.0.0.1:${port}/db` })).toEqual({
    code: 1,
    stdout: "",
    stderr: `tidemark: Cannot reach the database at 127.0.0.1:${port}/db: connect ECONNREFUSED 127.0.0.1:${port}.\n`,
  });
});
