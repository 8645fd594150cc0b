import { once } from "node:events";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { ADMIN_KEY, apiAt, call, startTidemark } from "../support/tidemark.ts";
import {
  get,
  insertSql,
  lacksCluster,
  metricsOf,
  newDatabase,
  nodeProcess,
  relayTo,
  rowsAt,
  sessionOn,
} from "./setup.ts";

test("metrics need their key or the admin's, and theirs opens nothing else", async () => {
  const key = "a-metrics-key-for-the-tests";
  const { url } = await startTidemark({ env: { TIDEMARK_METRICS_KEY: key } });
  const statuses = [undefined, "wrong", key, ADMIN_KEY].map(async (key) => (await get(url, "/metrics", key)).status);
  expect(await Promise.all(statuses)).toEqual([401, 401, 200, 200]);
  expect((await apiAt(url, key).failure("{ sources { id } }")).code).toBe("UNAUTHENTICATED");
  const keyless = await startTidemark({ env: { TIDEMARK_ADMIN_KEY: "" } });
  expect((await get(keyless.url, "/metrics")).status).toBe(401);
});

test("a stored key opens metrics only if it is an admin's", async () => {
  const { url, db } = await startTidemark();
  const keys = [await createKey(db, { admin: true }), await createKey(db, { plan: "pro" })];
  expect(await Promise.all(keys.map(async ({ key }) => (await get(url, "/metrics", key)).status))).toEqual([200, 401]);
});

test("metrics count requests, sockets, imports and a stalled subscriber's lag", async () => {
  const node = await startTidemark();
  const link = await relayTo(node.url);
  const live = await apiAt(link.via(node.url)).subscribe("seq snapshot { document }");
  await expect.poll(() => metricsOf(node.url)).toMatchObject({ tidemark_sockets: 1, tidemark_subscriptions: 1 });
  const goOn = link.stall();
  const large = Array.from({ length: 400 }, (_, key) =>
    call(`${key}`, { provenance: { fields: { filler: "x".repeat(80_000) } } }),
  );
  await node.import(large, { observedAt: "2024-01-01T00:00:00.000Z" });
  await expect.poll(async () => (await metricsOf(node.url)).tidemark_feed_head_seq).toBe(400);
  const metrics = await metricsOf(node.url);
  expect(metrics.tidemark_subscriber_lag_events).toBeGreaterThan(0);
  expect(metrics).toMatchObject({
    'tidemark_source_last_import_timestamp_seconds{source="test"}': Date.UTC(2024, 0, 1) / 1000,
    'tidemark_http_request_duration_seconds_count{status="200"}': 1,
  });
  goOn();
  await expect.poll(() => live.events.length).toBe(400);
  expect((await metricsOf(node.url)).tidemark_subscriber_lag_events).toBe(0);
  await live.close();
  await expect.poll(() => metricsOf(node.url)).toMatchObject({ tidemark_sockets: 0, tidemark_subscriptions: 0 });

  const served = (await get(node.url, "/metrics", ADMIN_KEY)).text.matchAll(/^# TYPE (tidemark_\w+)/gm);
  const manual = ["operations", "mail", "webhooks"].map((page) => readFileSync(`docs/${page}.md`, "utf8")).join("\n");
  const listed = manual.match(/^\| `tidemark_.*?` \|/gm)!.flatMap((cell) => cell.match(/tidemark_\w+/g));
  for (const [, name] of served) expect(listed).toContain(name);
});

describe.skipIf(lacksCluster)("on SIGTERM", () => {
  test("a node turns unready, serves on, closes its sockets, finishes a running write and exits with 0", async () => {
    const url = await newDatabase();
    const node = await nodeProcess({ DATABASE_URL: url, TIDEMARK_DRAIN_DELAY: "4s", LOG_LEVEL: "debug" });
    const link = await relayTo(node.url);
    const [live] = await Promise.all([node.subscribe(), apiAt(link.via(node.url)).subscribe()]);
    await expect.poll(async () => (await metricsOf(node.url)).tidemark_subscriptions).toBe(2);
    link.stall();
    await rowsAt(url, insertSql(1));
    const holder = await sessionOn(url);
    await holder.query("BEGIN; SELECT FROM tidemark.subsidy FOR UPDATE");
    const removal = node.query('mutation { removeRecord(id: "test:1") { subjectId } }');
    const blocked = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    await expect.poll(() => rowsAt(url, blocked)).toHaveLength(1);

    const closed = once(node.child, "close");
    node.child.kill("SIGTERM");
    await expect.poll(() => get(node.url, "/readyz")).toEqual({ status: 503, text: "This node is shutting down." });
    expect(await node.query("{ sources { id } }")).toEqual({ sources: [{ id: "test" }] });
    await expect.poll(() => live.errors[0]?.code).toBe(1001);
    await holder.query("COMMIT");
    expect(await removal).toEqual({ removeRecord: { subjectId: "test:1" } });
    expect((await closed)[0]).toBe(0);

    const messages = node.logged().map(({ level, msg }) => `${level} ${msg}`);
    expect([...new Set(messages)]).toEqual(["info started", "debug request", "info draining", "info stopped"]);
    expect(node.output()).not.toContain(ADMIN_KEY);
  });
});
