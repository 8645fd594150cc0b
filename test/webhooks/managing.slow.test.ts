import { expect, test } from "vitest";
import { afterFailure } from "../../src/alerts/webhooks/retries.ts";
import { databaseTime } from "../../src/db/sql.ts";
import { save } from "../alerts/searches.ts";
import { call, eventually, startTidemark } from "../support/tidemark.ts";
import { CREATE, customer, hook, startReceiver, startSender } from "./hooks.ts";

test("only its owner and admins see or change a webhook, and nobody is shown its secret again", async () => {
  const tm = await startSender();
  const [owner, other] = [await customer(tm), await customer(tm)];
  const it = await hook(owner);
  const others = await hook(other);
  const own = await owner.query("{ viewer { webhookLimit webhooks { id secret } } }");
  expect(own.viewer).toEqual({ webhookLimit: null, webhooks: [{ id: it.id, secret: null }] });
  expect([await it.read(other), await it.read(tm)]).toEqual([null, null]);
  for (const name of ["updateWebhook", "pauseWebhook", "resumeWebhook", "rewindWebhook", "rotateWebhookSecret"]) {
    expect((await other.failure(`mutation { ${name}(id: "${it.id}") { id } }`)).message).toContain("no such webhook");
  }
  expect((await other.failure(`mutation { deleteWebhook(id: "${it.id}") }`)).message).toContain("no such webhook");

  const LIST = `query ($after: String, $status: WebhookStatus) {
    webhooks(first: 1, after: $after, status: $status) { nodes { id secret } pageInfo { hasNextPage endCursor } } }`;
  expect((await owner.failure(LIST)).code).toBe("FORBIDDEN");
  const first = (await tm.admin.query(LIST)).webhooks;
  const second = (await tm.admin.query(LIST, { after: first.pageInfo.endCursor })).webhooks;
  expect([...first.nodes, ...second.nodes]).toEqual([it.id, others.id].sort().map((id) => ({ id, secret: null })));
  expect(second.pageInfo.hasNextPage).toBe(false);
  await tm.admin.query(`mutation { pauseWebhook(id: "${it.id}") { id } }`);
  expect((await tm.admin.query(LIST, { status: "PAUSED" })).webhooks.nodes[0].id).toBe(it.id);
  expect(await it.do("deleteWebhook", "", "")).toBe(it.id);
  expect(await it.read()).toBeNull();
});

test("requests that race cannot pass the plan's allowance", async () => {
  const tm = await startSender();
  const owner = await customer(tm, { webhooks: 2 });
  const { url } = await startReceiver();
  const replies = await Promise.all(Array.from({ length: 8 }, () => owner.post(CREATE, { url })));
  const refusals = replies.flatMap(({ errors }) => errors?.[0].message ?? []);
  expect(refusals).toEqual(Array(6).fill(expect.stringContaining("The plan own allows 2 webhooks")));
});

test("what cannot work is refused with its cause, and nothing is stored", async () => {
  const tm = await startSender();
  const [{ url }, refused] = [await startReceiver(), await startReceiver(undefined, "127.0.0.2")];
  const owner = await customer(tm);
  const [own, others] = [await save(owner), await save(tm)];
  for (const [args, message] of [
    [{ url: refused.url }, "127.0.0.2 is a private, loopback"],
    [{ savedSearch: others.id }, "no such saved search"],
    [{ savedSearch: others.id, after: others.start }, "no such saved search"],
    [{ savedSearch: own.id, filter: {} }, "not both"],
    [{ savedSearch: own.id, after: await tm.latestCursor() }, "not a cursor of matches"],
    [{ after: own.start }, "not a cursor of the feed"],
    [{ filter: { types: ["subsidy.moved"] } }, "Unknown event type"],
    [{ filter: { transactions: ["1"] } }, "needs an admin key"],
    [{ filter: { topics: ["x".repeat(40_000)] } }, "at most 32,000 bytes"],
    [{ batchSize: 101 }, "1 to 100"],
    [{ snapshots: true }, "needs the feature history"],
  ] as const) {
    expect((await owner.failure(CREATE, { url, ...args })).message).toContain(message);
  }
  const withoutFeed = await customer(tm, { features: ["search"] }, "small");
  expect((await withoutFeed.failure(CREATE, { url })).message).toContain("needs the feature change_feed");
  expect(await tm.db.prisma.webhook.count()).toBe(0);
  const it = await hook(owner);
  await expect(it.do("updateWebhook", `url: "${refused.url}"`)).rejects.toThrow("private, loopback");
  await expect(it.do("rotateWebhookSecret", 'overlap: "31d"')).rejects.toThrow("at most 30d");
});

test("by default loopback is refused when it is saved, and when it was saved by a server that allowed it", async () => {
  const tm = await startTidemark();
  const receiver = await startReceiver();
  expect((await tm.admin.failure(CREATE, { url: receiver.url })).message).toContain("TIDEMARK_WEBHOOK_ALLOW");
  await tm.sql("INSERT INTO tidemark.owner VALUES ('local')");
  await tm.sql(
    "INSERT INTO tidemark.webhook (id, owner, url, secret, cursor) VALUES ('a', 'local', $1, 'whsec_YQ==', $2)",
    [receiver.url, await tm.latestCursor()],
  );
  await tm.import([call("a")]);
  await eventually(async () =>
    expect((await tm.db.prisma.webhook.findFirstOrThrow()).lastError).toContain("private, loopback"),
  );
  expect(receiver.connections).toBe(0);
});

test("a webhook is rewound to a time, and says beforehand how much that will send", async () => {
  const tm = await startSender();
  const both = [await hook(tm), await hook(tm, { savedSearch: (await save(tm)).id })];
  await tm.import([call("a")]);
  for (const it of both) await it.got("a");
  const since = await databaseTime(tm.db);
  await tm.import([call("b"), call("c")]);
  for (const it of both) {
    await it.got("a", "b", "c");
    const query = `{ webhook(id: "${it.id}") { backlog later: backlog(since: "${since}") all: backlog(since: "2001-01-01") } }`;
    await eventually(async () => expect((await tm.query(query)).webhook).toEqual({ backlog: 0, later: 2, all: 3 }));
    await it.do("rewindWebhook", `since: "${since}"`);
    await it.got("a", "b", "c", "b", "c");
  }
});

test("a node with no webhook, or only paused ones, holds no lease and follows nothing", async () => {
  const tm = await startSender();
  const { deliveries, readStates } = tm.server.node;
  const activity = async () => [deliveries.isSending, await tm.db.prisma.lease.count(), readStates.watcherCount];
  expect(await activity()).toEqual([false, 0, 0]);
  const it = await hook(tm);
  await eventually(async () => expect(await activity()).toEqual([true, 1, 1]));
  await it.do("pauseWebhook");
  await eventually(async () => expect(await activity()).toEqual([false, 0, 0]));
});

test("waits double from a second to an hour, for five days, and Retry-After counts for up to a day", () => {
  const waits: number[] = [];
  let total = 0;
  for (;;) {
    const next = afterFailure({ error: "Failed." }, waits.length + 1, total);
    if ("pause" in next) break;
    waits.push(next.waitMs);
    total += next.waitMs;
  }
  expect(waits.slice(0, 3).map((ms) => Math.floor(ms / 1000))).toEqual([1, 2, 4]);
  expect(Math.max(...waits)).toBeLessThanOrEqual(1.2 * 3_600_000);
  expect(Math.floor(total / 86_400_000)).toBe(5);
  expect(afterFailure({ retryAfterMs: Infinity }, 1, 0)).toEqual({ waitMs: 86_400_000 });
  expect(afterFailure({}, 2, 30 * 86_400_000)).toHaveProperty("waitMs");
});
