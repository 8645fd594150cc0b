import { describe, expect, test } from "vitest";
import { eventually, startTidemark } from "../support/tidemark.ts";
import {
  get,
  idsOf,
  insertSql,
  LISTENERS,
  lacksCluster,
  metricsOf,
  newDatabase,
  nodeProcess,
  ownCluster,
  relayTo,
  rowsAt,
} from "./setup.ts";

describe.skipIf(lacksCluster)("a node whose database fails", () => {
  test.each(["killed", "silent"])("delivers while its listener is %s, and listens again", async (fault) => {
    const url = await newDatabase();
    const link = await relayTo(url);
    const node = await startTidemark({ env: { DATABASE_URL: url, DATABASE_DIRECT_URL: link.via(url) } });
    const live = await node.subscribe();
    await expect.poll(() => rowsAt(url, LISTENERS)).toHaveLength(1);
    const [{ pid }] = await rowsAt(url, LISTENERS);

    link.refusing = true;
    if (fault === "killed") await rowsAt(url, `SELECT pg_terminate_backend(${pid})`);
    else link.silence();
    await rowsAt(url, insertSql(1));
    await expect.poll(() => idsOf(live.events)).toEqual(["1"]);

    link.refusing = false;
    await expect.poll(() => rowsAt(url, `${LISTENERS} AND pid <> ${pid}`), { interval: 250 }).toHaveLength(1);
    expect(live.errors).toEqual([]);
  });

  test("keeps a subscription through a restart and a crash of Postgres, and says when it is not ready", async () => {
    const cluster = await ownCluster();
    const node = await nodeProcess({ DATABASE_URL: cluster.url });
    const live = await node.subscribe();
    await expect.poll(async () => (await metricsOf(node.url)).tidemark_subscriptions).toBe(1);
    for (const mode of ["fast", "immediate"] as const) {
      await cluster.stop(mode);
      expect(await get(node.url, "/readyz")).toEqual({ status: 503, text: "The database is unavailable." });
      expect((await get(node.url, "/healthz")).status).toBe(200);
      expect((await node.failure("{ changes { latestCursor } }")).code).toBe("UNAVAILABLE");
      const metrics = await metricsOf(node.url);
      expect(metrics.tidemark_database_up).toBe(0);
      expect(metrics).not.toHaveProperty("tidemark_publisher_lag_seconds");
      // Long enough for every routine to fail several times.
      await new Promise((resolve) => setTimeout(resolve, 2_500));
      await cluster.start();
      await rowsAt(cluster.url, insertSql(mode));
      await expect.poll(() => idsOf(live.events).at(-1)).toBe(mode);
      await expect.poll(async () => (await get(node.url, "/readyz")).status).toBe(200);
    }
    expect(idsOf(live.events)).toEqual(["fast", "immediate"]);
    expect(live.errors).toEqual([]);
    const times = (start: string) => node.logged().filter(({ msg }) => msg.startsWith(start)).length;
    await expect.poll(() => times("the database answers again")).toBe(2);
    expect(times("the feed reader failed")).toBe(2);
    expect(times("the publisher failed")).toBeOneOf([1, 2]);
  });

  test.each([
    ["event", "seq subjectId"],
    ["version", "seq subjectId snapshot { document }"],
  ])("keeps a subscription that is reading the %s table when Postgres crashes", async (table, fields) => {
    const cluster = await ownCluster();
    const node = await startTidemark({ env: { DATABASE_URL: cluster.url, TIDEMARK_CACHE_MB: "0" } });
    const after = await node.latestCursor();
    await node.sql(insertSql(1));
    // The node's other statements would wait behind a lock too. This view holds up only the subscriber's.
    await rowsAt(
      cluster.url,
      `CREATE UNLOGGED TABLE hold AS SELECT;
       ALTER TABLE tidemark.${table} RENAME TO held;
       CREATE VIEW tidemark.${table} AS SELECT * FROM tidemark.held
         WHERE (SELECT count(pg_sleep(100)) FROM hold WHERE current_query() ~ 'AS facts') = 0`,
    );
    const live = node.overSocket(`subscription { changes(after: "${after}") { ${fields} } }`);
    await expect
      .poll(() => rowsAt(cluster.url, "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
      .toHaveLength(1);
    // Recovery empties the unlogged table.
    await cluster.crash();
    await cluster.start();
    await expect.poll(() => [...idsOf(live.events), ...live.errors]).toEqual(["1"]);
  });

  test("gets over links that all go silent and never close", async () => {
    const url = await newDatabase();
    const link = await relayTo(url);
    const node = await startTidemark({ env: { DATABASE_URL: link.via(url), TIDEMARK_DATABASE_TIMEOUT: "1s" } });
    const live = await node.subscribe();
    await Promise.all(Array.from({ length: 8 }, () => node.db.lookup("SELECT pg_sleep(0.05)")));
    link.silence();
    await rowsAt(url, insertSql(1));
    await expect.poll(() => idsOf(live.events)).toEqual(["1"]);
    await eventually(() => node.query('{ subsidy(id: "test:1") { id } }'));
    await expect.poll(async () => (await get(node.url, "/readyz")).status).toBe(200);

    link.swallowing = true;
    link.silence();
    expect((await get(node.url, "/readyz")).status).toBe(503);
    expect((await get(node.url, "/readyz")).status).toBe(503);
    link.swallowing = false;
    link.cut();
    await expect.poll(async () => (await get(node.url, "/readyz")).status).toBe(200);
  });

  test("is not ready while it cannot publish, and shows the lag", async () => {
    const url = await newDatabase();
    const node = await startTidemark({ env: { DATABASE_URL: url, TIDEMARK_DATABASE_TIMEOUT: "1s" } });
    await rowsAt(url, "ALTER TABLE tidemark.event ADD CONSTRAINT broken CHECK (false)");
    await rowsAt(url, insertSql(1));
    await expect.poll(() => get(node.url, "/readyz")).toEqual({ status: 503, text: "This node cannot publish." });
    const metrics = await metricsOf(node.url);
    expect(metrics.tidemark_publisher_pending_versions).toBe(1);
    expect(metrics.tidemark_publisher_lag_seconds).toBeGreaterThan(1);
    await rowsAt(url, "ALTER TABLE tidemark.event DROP CONSTRAINT broken");
    await expect.poll(() => get(node.url, "/readyz")).toEqual({ status: 200, text: "ready" });
    expect(await metricsOf(node.url)).toMatchObject({
      tidemark_publisher_lag_seconds: 0,
      tidemark_published_events_total: 1,
    });
  });
});
