import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { mirror } from "../../src/client/index.ts";
import { memoryStore } from "../client/memory-store.ts";
import { runCli } from "../support/cli.ts";
import { apiAt, call, eventually, openTidemark, startTidemark } from "../support/tidemark.ts";
import { manual, operator } from "./manual.ts";
import { get, idsOf, lacksCluster, newDatabase, nodeProcess, ownCluster, rowsAt } from "./setup.ts";

test("the table of settings names every setting that the source reads, and no other", () => {
  const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) =>
    /(?<!generated.*)\.ts$/.test(name),
  );
  const source = files.map((name) => readFileSync(`src/${name}`, "utf8")).join("\n");
  const read = source.matchAll(/\benv(?:\.|\("|\[`)([A-Z][A-Z_]+)/g);
  const listed = manual.split("## Settings")[1].matchAll(/^\| `([A-Z_]+)/gm);
  const names = (matches: Iterable<string[]>) => [...new Set([...matches].map(([, name]) => name))].sort();
  expect(names(listed)).toEqual(names(read));
});

describe.skipIf(lacksCluster)("the manual's steps", () => {
  test("deploy, as a role that is no superuser", async () => {
    const cluster = await ownCluster();
    await rowsAt(cluster.url, "CREATE ROLE operator LOGIN");
    await rowsAt(cluster.url, "CREATE DATABASE catalogue OWNER operator");
    const DATABASE_URL = `postgres://operator@127.0.0.1:${cluster.port}/catalogue`;
    const output = operator().start("Deploy", { DATABASE_URL, PORT: "0" });
    await eventually(() => expect(output()).toContain("serving"), 90_000);
    const url = `http://127.0.0.1:${/serving http:\/\/0\.0\.0\.0:(\d+)/.exec(output())?.[1]}/graphql`;
    const admin = apiAt(url, /"key":"(.+?)"/.exec(output())?.[1]);
    await admin.query('mutation ($r: [JSON!]!) { importRecords(source: "test", records: $r) { created } }', {
      r: [call("1")],
    });
    expect(idsOf(await admin.feed())).toEqual(["1"]);
    expect(await get(url, "/readyz")).toEqual({ status: 200, text: "ready" });
  });

  test.each([
    ["database", "left running"],
    ["schema", "left running"],
    ["database", "restarted"],
  ])("back up, drop the %s and restore, with the server %s", async (dropped, server) => {
    const shell = operator();
    const env = { DATABASE_URL: await newDatabase() };
    let node = await openTidemark({ env });
    try {
      const store = memoryStore();
      const copy = () => mirror({ url: node.url, subject: "subsidy", store, verify: true });
      const read = async () => (await node.query('{ subsidy(id: "test:1") { title } }')).subsidy.title;
      await node.import([call("1")]);
      const early = await node.latestCursor();
      await shell.run("Back up", env);
      await node.import([call("1", { titles: { en: "Undone" } }), call("undone")]);
      const late = await node.latestCursor();
      await copy();
      expect(await read()).toBe("Undone");
      const live = await node.subscribe(undefined, { after: early });
      await expect.poll(() => live.events.length).toBe(2);

      if (server === "restarted") await node.close();
      const name = new URL(env.DATABASE_URL).pathname.slice(1);
      if (dropped === "schema") await eventually(() => rowsAt(env.DATABASE_URL, "DROP SCHEMA tidemark CASCADE"));
      else {
        await rowsAt(process.env.TEST_DATABASE_URL as string, `DROP DATABASE ${name} WITH (FORCE)`);
        await rowsAt(
          process.env.TEST_DATABASE_URL as string,
          `CREATE DATABASE ${name} TEMPLATE template0 ENCODING 'UTF8'`,
        );
      }
      if (server === "left running") expect((await get(node.url, "/readyz")).status).toBe(503);
      await shell.run("Restore", env);
      if (server === "restarted") node = await openTidemark({ env });

      await node.import([call("1", { titles: { en: "Redone" } }), call("2"), call("3")]);
      const resume = "query ($after: String) { changes(after: $after) { nodes { seq } } }";
      expect((await node.failure(resume, { after: late })).code).toBe("RESYNC_REQUIRED");
      expect(idsOf(await node.feed(undefined, { after: early })).sort()).toEqual(["1", "2", "3"]);
      expect(await read()).toBe("Redone");
      expect(await copy()).toMatchObject({ resynced: true, deleted: 1 });
      await expect.poll(() => live.errors).toHaveLength(1);
      expect(live.events).toHaveLength(2);
      const resumed = await node.subscribe(undefined, { after: late });
      await expect.poll(() => resumed.errors[0]?.extensions.code).toBe("RESYNC_REQUIRED");
    } finally {
      await node.close();
    }
  });

  test("upgrade: a new release migrates a database in use, and the old one stops and is refused", async () => {
    const env = { DATABASE_URL: await newDatabase() };
    const old = await nodeProcess(env);
    await old.query('mutation ($r: [JSON!]!) { importRecords(source: "test", records: $r) { created } }', {
      r: [call("1")],
    });
    const shell = operator();
    await shell.run("Back up", env);
    const exited = once(old.child, "close");

    const upgraded = await shell.runNextRelease("CREATE TABLE tidemark.next_release ()", env);
    expect(JSON.parse(upgraded.stdout)).toMatchObject([{ id: "test", recordCount: 1 }]);
    expect(await rowsAt(env.DATABASE_URL, "TABLE tidemark.next_release")).toEqual([]);
    expect((await exited)[0]).toBe(1);
    expect(old.logged()).toContainEqual(
      expect.objectContaining({ level: "error", msg: expect.stringContaining("newer release") }),
    );
    expect(await runCli(["serve"], env)).toMatchObject({ code: 1, stderr: expect.stringContaining("newer release") });

    const restored = { DATABASE_URL: await newDatabase() };
    await shell.run("Restore", restored);
    const node = await startTidemark({ env: restored });
    expect((await node.query('{ subsidies(q: "call") { totalCount } }')).subsidies.totalCount).toBe(1);
    expect(await rowsAt(restored.DATABASE_URL, "SELECT version FROM tidemark.version")).toEqual([{ version: 1 }]);
  });
});
