import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "graphql-ws";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { request } from "../../src/client/index.ts";
import { createTestDatabase, hasPostgres } from "../support/postgres.ts";
import { type Catalogue, calls, serveCatalogue } from "./catalogue.ts";
import { example, watched } from "./program.ts";
import { scratchFolder } from "./scratch.ts";

const textOf = (path: string) => readFileSync(path, "utf8");

test.each([
  ["docs/sync.md", "examples/sync.sh"],
  ["docs/sync.md", "examples/mirror-to-postgres.ts"],
  ["docs/feed.md", "examples/follow-deadlines.ts"],
])("%s shows %s as it is", (page, recipe) => {
  expect(textOf(page)).toContain(textOf(recipe));
});

/** Takes a copy of open subsidies through a first pass of two pages, a later pass and a resync. */
async function expectExactCopies(server: Catalogue, copy: () => Promise<unknown>) {
  const steps = [
    () => server.list("a", calls(1005)),
    () =>
      server.list("a", [
        ...calls(2, { status: "closed" }),
        { id: "5", titles: { en: `It's "new" 😀` }, status: "open" },
      ]),
    () => server.remove("a:7").then(server.pruneFeed),
  ];
  for (const step of steps) {
    await step();
    const open = Object.entries<any>(await server.documents()).filter(([, { status }]) => status === "open");
    expect(await copy()).toEqual(Object.fromEntries(open));
  }
}

test("the curl and jq loop keeps an exact copy", async () => {
  const server = await serveCatalogue();
  const file = join(scratchFolder(), "copy.json");
  const sync = (env = {}) =>
    watched(spawn("bash", ["examples/sync.sh", server.url, file], { env: { PATH: process.env.PATH, ...env } })).exited;
  await expectExactCopies(server, async () => {
    expect(await sync({ TIDEMARK_KEY: server.key })).toMatchObject({ code: 0, stderr: "" });
    return JSON.parse(textOf(file)).records;
  });
  const before = textOf(file);
  expect(await sync({ TIDEMARK_KEY: "wrong" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("UNAUTHENTICATED"),
  });
  expect(await sync()).toMatchObject({ code: 0 });
  expect(JSON.parse(textOf(file)).records).toEqual(JSON.parse(before).records);
});

test.skipIf(!hasPostgres)("the TypeScript recipe keeps an exact copy in the reader's own table", async () => {
  const server = await serveCatalogue();
  const own = await createTestDatabase();
  const db = new pg.Client(own.url);
  await db.connect();
  onTestFinished(() => db.end().then(own.drop));
  await expectExactCopies(server, async () => {
    expect(await example("mirror-to-postgres.ts", server.url, String(own.url)).exited).toMatchObject({
      code: 0,
      stderr: "",
    });
    return (await db.query("SELECT jsonb_object_agg(id, document) AS copy FROM open_subsidy")).rows[0].copy;
  });
});

test("the follow recipe prints a deadline that moved while it was not running", async () => {
  const server = await serveCatalogue();
  await server.list("a", calls(1));
  const file = join(scratchFolder(), "cursor");
  const first = example("follow-deadlines.ts", server.url, file);
  await expect.poll(() => existsSync(file)).toBe(true);
  first.child.kill("SIGKILL");
  await server.list("a", calls(2, { application_window: { closes_at: "2099-01-01T00:00:00Z" } }));
  const second = example("follow-deadlines.ts", server.url, file);
  await expect.poll(() => second.stdout).toBe('{"id":"a:0","closesAt":"2099-01-01T00:00:00.000Z"}\n');
});

test("the query and the subscription on the feed page give the same next event", async () => {
  const server = await serveCatalogue();
  const [query, subscription] = [...textOf("docs/feed.md").matchAll(/```graphql\n(.*?)```/gs)].map((block) => block[1]);
  const after = (await request<any>(server, query)).changes.pageInfo.endCursor;
  await server.list("a", calls(1));
  const created = { type: "subsidy.created", subjectId: "a:0" };
  expect((await request<any>(server, query, { after })).changes.nodes).toMatchObject([created]);
  const client = createClient({ url: server.url.replace("http", "ws"), webSocketImpl: WebSocket });
  const { value } = await client.iterate({ query: subscription, variables: { after } }).next();
  await client.dispose();
  expect(value.data.changes).toMatchObject(created);
});
