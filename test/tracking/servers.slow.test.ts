import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { readSettings } from "../../src/settings.ts";
import { reconcileAltered } from "../../src/tracking/reconcile.ts";
import { trackingStatus } from "../../src/tracking/status.ts";
import { track } from "../../src/tracking/track.ts";
import { type Cluster, runSql } from "../support/cluster.ts";
import { hasPgBouncer, startPgBouncer } from "../support/pgbouncer.ts";
import { canStartCluster, hasPostgres, startCluster } from "../support/postgres.ts";
import { startTidemark, type Tidemark } from "../support/tidemark.ts";
import { VOTES, votes } from "./tracked.ts";

describe.skipIf(!hasPostgres || !canStartCluster)("on a server of its own", () => {
  let primary: Cluster;
  beforeAll(async () => {
    primary = await startCluster({ settings: { fsync: "off", wal_level: "logical", max_prepared_transactions: "2" } });
  });
  afterAll(() => primary?.destroy());

  async function start(url: string, env: Record<string, string> = {}) {
    const t = await startTidemark({ env: { DATABASE_URL: url, ...env } });
    await t.sql(VOTES);
    await track(t.db, [{ ...votes, public: true }]);
    return t;
  }
  const positionOn = async (t: Tidemark, id = 1) =>
    (await t.query(`{ row(id: "public.votes:${id}") { document } }`)).row?.document?.position;

  async function expectFreshReads(t: Tidemark, url: string) {
    const writer = new pg.Client(url);
    await writer.connect();
    onTestFinished(() => writer.end());
    for (let step = 0; step < 30; step++) {
      await writer.query(`UPDATE votes SET position = '${step}' WHERE id = 1`);
      expect(await Promise.all([positionOn(t), positionOn(t)])).toEqual([`${step}`, `${step}`]);
    }
    expect((await t.post(`{ sync(subject: "public.votes") { digest } }`)).errors).toBeUndefined();
  }

  test("a transaction that writes a tracked table or a record can be prepared", async () => {
    const t = await start(await primary.createDatabase());
    const writer = await t.session();
    await writer.query(`BEGIN; UPDATE votes SET position = 'x';
      INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:a', '{"en": "Invented"}'); SELECT pg_sleep(0.01)`);
    await writer.query("PREPARE TRANSACTION 'two phases'");
    await t.sql("INSERT INTO votes VALUES (3, 'meanwhile')");
    expect([await positionOn(t), await positionOn(t, 3)]).toEqual(["for", "meanwhile"]);
    await writer.query("COMMIT PREPARED 'two phases'");
    expect(await positionOn(t)).toBe("x");
  });

  test("a table that logical replication feeds gets its versions", async () => {
    const [source, url] = [await primary.createDatabase(), await primary.createDatabase()];
    const t = await start(url);
    await runSql(source, `${VOTES} CREATE PUBLICATION every FOR ALL TABLES`);
    await runSql(source, "SELECT pg_create_logical_replication_slot('copy', 'pgoutput')");
    await t.sql(
      `CREATE SUBSCRIPTION copy CONNECTION '${source}' PUBLICATION every WITH (create_slot = false, copy_data = false)`,
    );
    await runSql(source, "UPDATE votes SET position = 'replicated' WHERE id = 1");
    await expect.poll(() => positionOn(t)).toBe("replicated");
    await runSql(source, "TRUNCATE votes");
    await expect
      .poll(async () => (await t.sql("SELECT FROM tidemark.version WHERE removal = 'deleted'")).length)
      .toBe(2);
    await t.sql("DROP SUBSCRIPTION copy");
  });

  test("a read on a replica sees the write before it", async () => {
    const url = await primary.createDatabase();
    const standby = await startCluster({ replicaOf: primary });
    onTestFinished(standby.destroy);
    const replicaUrl = url.replace(`:${primary.port}`, `:${standby.port}`);
    const t = await start(url, { DATABASE_REPLICA_URL: replicaUrl, TIDEMARK_CACHE_MB: "0" });
    await expect.poll(() => t.server.node.replica?.isInUse).toBe(true);
    await expectFreshReads(t, url);
    expect(t.server.node.replica?.answered.replica).toBeGreaterThan(0);
  });

  test.skipIf(!hasPgBouncer)("so does one behind PgBouncer, whatever the default isolation level", async () => {
    const url = await primary.createDatabase();
    await runSql(
      url,
      `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET default_transaction_isolation = 'repeatable read'`,
    );
    const bouncer = await startPgBouncer(url, 4);
    onTestFinished(bouncer.stop);
    await expectFreshReads(await start(bouncer.url), bouncer.url);
  });

  test("a crash loses no note, and an unlogged table that it empties is noticed", async () => {
    const settings = readSettings({ DATABASE_URL: await primary.createDatabase() });
    const before = await openDatabase(settings);
    await before.query(`${VOTES} CREATE UNLOGGED TABLE drafts (id int PRIMARY KEY); INSERT INTO drafts VALUES (1)`);
    await track(before, [votes, { table: "drafts" }]);
    expect(await trackingStatus(before)).toMatchObject([{ needsAttention: false }, { needsAttention: false }]);
    await before.query("UPDATE votes SET position = 'noted'");
    await before.close();
    await primary.crash();
    await primary.start();
    const db = await openDatabase(settings);
    onTestFinished(() => db.close());
    expect(await trackingStatus(db)).toMatchObject([{ needsAttention: true }, { needsAttention: false }]);
    await reconcileAltered(db);
    expect(await trackingStatus(db, { verify: true })).toMatchObject([
      { needsAttention: false },
      { needsAttention: false },
    ]);
  });
});
