import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { readSettings } from "../../src/settings.ts";
import { type Cluster, startCluster } from "../support/cluster.ts";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { get, idsOf, insertSql, lacksCluster, metricsOf, relayTo, rowsAt, sessionOn } from "./setup.ts";

describe.skipIf(lacksCluster)("with a replica", () => {
  let primary: Cluster;
  let standby: Cluster;
  beforeAll(async () => {
    primary = await startCluster({ settings: { fsync: "off" } });
    standby = await startCluster({ replicaOf: primary, settings: { max_standby_streaming_delay: "0" } });
  });
  afterAll(() => Promise.all([standby?.destroy(), primary?.destroy()]));

  const onStandby = (url: string) => url.replace(`:${primary.port}`, `:${standby.port}`);
  const replicaOf = (node: Tidemark) => node.server.node.replica as NonNullable<typeof node.server.node.replica>;
  const READ = "query ($id: ID!) { subsidy(id: $id) { title } }";
  const titleOn = async (node: Tidemark, key: string | number) =>
    (await node.query(READ, { id: `test:${key}` })).subsidy?.title;

  /** A node that reads from the replica, with no cache to answer in its place. */
  async function start() {
    const url = await primary.createDatabase();
    const link = await relayTo(standby.url);
    const node = await startTidemark({
      env: {
        DATABASE_URL: url,
        DATABASE_REPLICA_URL: link.via(url),
        TIDEMARK_CACHE_MB: "0",
        TIDEMARK_DATABASE_TIMEOUT: "2s",
      },
    });
    const servedByReplica = () =>
      expect
        .poll(async () => {
          const before = replicaOf(node).answered.replica;
          await titleOn(node, 0);
          return replicaOf(node).answered.replica > before;
        })
        .toBe(true);
    await servedByReplica();
    return { url, node, link, servedByReplica };
  }

  test.each(["on", "off"])("every read sees the write before it, with synchronous_commit %s", async (mode) => {
    const { url, node } = await start();
    const writer = await sessionOn(url);
    await writer.query(`SET synchronous_commit = ${mode}`);
    for (let key = 0; key < 100; key++) {
      await writer.query(insertSql(key));
      expect(await titleOn(node, key)).toBe(`Call ${key}`);
    }
  });

  test("the replica gets reads while writes never pause", async () => {
    const { url, node } = await start();
    const writer = await sessionOn(url);
    let isWriting = true;
    const writing = (async () => {
      for (let key = 0; isWriting; key++) await writer.query(insertSql(key));
    })();
    const onReplica = 'tidemark_reads_total{server="replica"}';
    await expect
      .poll(async () => {
        const before = (await metricsOf(node.url))[onReplica];
        for (let key = 0; key < 50; key++) await titleOn(node, key);
        return (await metricsOf(node.url))[onReplica] - before;
      })
      .toBeGreaterThan(40);
    isWriting = false;
    await writing;
  });

  test("lag causes no stale read, skipped event or resync", async () => {
    const { url, node, servedByReplica } = await start();
    const other = await startTidemark({ env: { DATABASE_URL: url } });
    const live = await node.subscribe();
    await servedByReplica();
    await rowsAt(standby.url, "SELECT pg_wal_replay_pause()");
    try {
      await other.import([call("1")]);
      const after = await other.latestCursor();
      await other.import([call("2")]);
      const sync = '{ sync(subject: "subsidy") { digest totalCount } }';
      expect(idsOf(await node.feed(undefined, { after }))).toEqual(["2"]);
      expect(await titleOn(node, 2)).toBe("Call 2");
      expect(await node.query(sync)).toEqual(await other.query(sync));
      await expect.poll(() => idsOf(live.events)).toEqual(["1", "2"]);
      expect(await rowsAt(onStandby(url), "SELECT FROM tidemark.version")).toEqual([]);
    } finally {
      await rowsAt(standby.url, "SELECT pg_wal_replay_resume()");
    }
    await servedByReplica();
  });

  test.each(["cut", "silence"] as const)("reads go on after a %s of its links, and return to it", async (fault) => {
    const { node, link, servedByReplica } = await start();
    await node.import([call("1")]);
    link.refusing = true;
    link[fault]();
    expect(await titleOn(node, 1)).toBe("Call 1");
    expect((await get(node.url, "/readyz")).status).toBe(200);
    link.refusing = false;
    await servedByReplica();
  });

  test("a read that the replica cancels is answered by the primary", async () => {
    const { url, node } = await start();
    const slowOnReplica = `SELECT pg_is_in_recovery() AS "onReplica", (SELECT count(*) FROM tidemark.absence),
      pg_sleep(CASE WHEN pg_is_in_recovery() THEN 10 ELSE 0 END)`;
    const reading = replicaOf(node).query(slowOnReplica);
    await expect
      .poll(() => rowsAt(standby.url, "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
      .toHaveLength(1);
    await rowsAt(url, "TRUNCATE tidemark.absence");
    expect(await reading).toMatchObject([{ onReplica: false }]);
  });

  test("a wrong or absent replica is never read", async () => {
    const stranger = await start();
    const url = await primary.createDatabase();
    const refusing = Object.assign(await relayTo(standby.url), { refusing: true });
    for (const [key, wrong] of [onStandby(stranger.url), stranger.url, refusing.via(url)].entries()) {
      const node = await startTidemark({ env: { DATABASE_URL: url, DATABASE_REPLICA_URL: wrong } });
      await node.import([call(`${key}`)]);
      await new Promise((resolve) => setTimeout(resolve, 1_000));
      expect(await titleOn(node, key)).toBe(`Call ${key}`);
      expect(replicaOf(node).answered.replica).toBe(0);
    }
  });

  test("a replica as DATABASE_URL is refused", () =>
    expect(openDatabase(readSettings({ DATABASE_URL: standby.url }))).rejects.toThrow("names a replica"));
});
