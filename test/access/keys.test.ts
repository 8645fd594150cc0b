import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createKey, revokeKey } from "../../src/access/keys.ts";
import { setPlan } from "../../src/access/plans.ts";
import { follow } from "../../src/client/index.ts";
import { root, serveCli } from "../support/cli.ts";
import { apiAt, call, eventually, startTidemark } from "../support/tidemark.ts";
import { keyOn, openSocket, send } from "./callers.ts";

const VIEWER = "{ viewer { plan features } }";

test("a key is shown once, stored hashed, never logged, and revoked by its id", async () => {
  const t = await startTidemark();
  const node = await serveCli({ ...t.env, LOG_LEVEL: "debug" });
  onTestFinished(() => void node.child.kill("SIGKILL"));
  const made = await t.cli("keys", "create", "--plan", "developer", "--name", "Acme", "--expires", "30d", "--json");
  const { id, key, ...rest } = JSON.parse(made.stdout);
  expect(rest).toEqual({});
  const viewer = { plan: "developer", features: ["search", "change_feed"] };
  expect(await apiAt(node.url, key).query(VIEWER)).toEqual({ viewer });
  expect((await send(node.url, { query: VIEWER }, { "x-api-key": key })).data).toEqual({ viewer });

  expect((await t.cli("keys", "revoke", id)).code).toBe(0);
  for (const url of [t.url, node.url]) {
    await eventually(async () => expect((await apiAt(url, key).failure(VIEWER)).message).toMatch(/revoked/));
  }
  const listed = (await t.cli("keys", "list", "--json")).stdout;
  expect(JSON.parse(listed)).toMatchObject([{ id, name: "Acme", plan: "developer", state: "revoked" }]);
  await node.stop();
  expect(node.output()).toMatch(/Without a key: every read feature, unlimited, for direct callers/);
  const stored = JSON.stringify(await t.sql("SELECT * FROM tidemark.api_key"));
  expect(listed + stored + node.output()).not.toContain(key.slice(3));
});

test("plans are defined from the command line, and mistakes are named", async () => {
  const t = await startTidemark();
  await t.cli("plans", "set", "team", "--features", "search,history", "--quota", "5000", "--per", "month");
  await t.cli("plans", "set", "team", "--rate", "10");
  expect(JSON.parse((await t.cli("plans", "list", "--json")).stdout)).toContainEqual({
    ...{ name: "team", features: ["search", "history"] },
    ...{ rate: 10, quota: 5000, per: "month", sockets: null, savedSearches: null, webhooks: null },
  });
  await expect(setPlan(t.db, "team", { features: ["histroy"] })).rejects.toThrow(/Unknown feature "histroy"/);
  await expect(setPlan(t.db, "none", { features: [] })).rejects.toThrow(/name/);
  await expect(setPlan(t.db, "tema", { sockets: 1 })).rejects.toThrow(/--features/);
  await expect(createKey(t.db, { plan: "gold" })).rejects.toThrow(/developer, free, pro, team/);
  await expect(createKey(t.db, {})).rejects.toThrow(/--plan or --admin/);
  await expect(createKey(t.db, { plan: "pro", expiresAt: new Date(0) })).rejects.toThrow(/future/);
  await expect(revokeKey(t.db, "tm_mistyped")).rejects.toThrow(/^There is no such key\. [^_]*$/);
});

test("a wrong key is never anonymous", async () => {
  const { url } = await startTidemark();
  for (const headers of [{ authorization: "Bearer wrong" }, { authorization: "Bearer " }, { "x-api-key": "wrong" }]) {
    const reply = await send(url, { query: VIEWER }, headers);
    expect(reply).toMatchObject({ status: 401, data: undefined, error: { code: "UNAUTHENTICATED" } });
  }
  for (const authorization of ["Bearer wrong", "\0", 7, {}]) {
    const { closed } = await openSocket(url, { authorization });
    expect(await closed).toEqual({ code: 4403, reason: expect.stringMatching(/^UNAUTHENTICATED: /) });
  }
});

test("an admin key writes, and has no rate or quota", async () => {
  const t = await startTidemark();
  const admin = apiAt(t.url, (await createKey(t.db, { admin: true })).key);
  await admin.query(`mutation ($r: [JSON!]!) { importRecords(source: "a", records: $r) { created } }`, {
    r: [call("1")],
  });
  expect(await admin.query(`{ viewer { plan quotaRemaining } subsidy(id: "a:1") { version } }`)).toEqual({
    viewer: { plan: "admin", quotaRemaining: null },
    subsidy: { version: 1 },
  });
});

test.each(["revoked", "expired"])(
  "a key that is %s under an open socket gets a clear close, and no more data",
  async (state) => {
    const t = await startTidemark();
    const other = await startTidemark({ env: t.env });
    const { id, key, headers } = await keyOn(t, "developer");
    const after = await t.latestCursor();
    const { start, messages, closed } = await openSocket(other.url, headers);
    start({ query: `subscription { changes(after: "${after}") { subjectId } }` });
    await t.import([call("before")]);
    await eventually(() => expect(messages).toHaveLength(2));

    if (state === "revoked") await revokeKey(t.db, key);
    else await t.db.prisma.apiKey.update({ where: { id }, data: { expiresAt: new Date(Date.now() + 500) } });
    expect(await closed).toEqual({ code: 4403, reason: `UNAUTHENTICATED: This key is ${state}. Ask for a new one.` });
    await t.import([call("after")]);
    expect(messages).toHaveLength(2);
    await expect(follow({ url: other.url, key, after }).next()).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  },
);

test("a plan that loses the feed ends its subscriptions, and the client learns why", async () => {
  const t = await startTidemark();
  const { key, plan } = await keyOn(t);
  const events = follow({ url: t.url, key, after: await t.latestCursor() });
  await t.import([call("1")]);
  await events.next();
  await setPlan(t.db, plan, { features: ["search"] });
  await expect(events.next()).rejects.toMatchObject({ extensions: { code: "FORBIDDEN", feature: "change_feed" } });
});

test("an admin makes, lists and revokes keys through the API, as the manual shows, and never sees a hash", async () => {
  const t = await startTidemark();
  const manual = readFileSync(`${root}docs/access.md`, "utf8");
  const [create, revoke, list] = /```graphql\n(.*?)\n```/s.exec(manual)![1]!.split("\n") as [string, string, string];
  const { key, apiKey } = (await t.admin.query(create)).createKey;
  const holder = apiAt(t.url, key);
  await t.import([call("1")]);
  await holder.query("{ subsidies { nodes { id } } }");
  const listed = {
    ...apiKey,
    name: "Acme",
    state: "ACTIVE",
    quotaUsed: 1,
    plan: { name: "developer", quota: 5_000_000 },
  };
  await eventually(async () => expect(await t.admin.query(list)).toEqual({ keys: [listed] }));
  for (const caller of [holder, t]) {
    for (const text of [create, revoke, list]) {
      expect(await caller.failure(text, apiKey)).toMatchObject({ code: "FORBIDDEN", feature: "admin" });
    }
  }
  expect((await t.admin.failure("{ keys { hash } }")).code).toBe("INVALID_PARAMETER");
  for (const [mutation, cause] of [
    [`createKey(plan: "gold")`, /no plan "gold"/],
    [`createKey(plan: "pro", admin: true)`, /either a plan or admin/],
    [`createKey(plan: "pro", expiresAt: "2001-01-01")`, /future/],
    [`revokeKey(id: "mistyped")`, /no such key/],
  ] as const) {
    expect((await t.admin.failure(`mutation { ${mutation} { __typename } }`)).message).toMatch(cause);
  }
  expect(await t.admin.query(revoke, apiKey)).toEqual({ revokeKey: { state: "REVOKED" } });
  await eventually(async () => expect((await holder.failure(VIEWER)).message).toMatch(/revoked/));
  const made = await t.admin.query("mutation { createKey(admin: true) { apiKey { isAdmin plan { name } } } }");
  expect(made.createKey.apiKey).toEqual({ isAdmin: true, plan: null });
});
