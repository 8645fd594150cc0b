import { describe, expect, onTestFinished, test } from "vitest";
import { mirror } from "../../src/client/index.ts";
import { erase } from "../../src/erasure/erase.ts";
import { publishPending } from "../../src/feed/publish/publish.ts";
import { actingAs } from "../../src/history/writer.ts";
import { importListing } from "../../src/ingest/import.ts";
import { memoryStore } from "../client/memory-store.ts";
import { lacksCluster, ownCluster } from "../operation/setup.ts";
import { runSql, startCluster } from "../support/cluster.ts";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { eraseIn, mirrorOf, SECRET, servedText, tablesHolding } from "./erasing.ts";

const someoneWaits = (t: Tidemark) =>
  eventually(async () => {
    const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    expect(await t.db.query(waiting)).not.toEqual([]);
  });

const INSERT = `INSERT INTO tidemark.subsidy (id, titles, issuer) VALUES ('test:new', '{"en": "New"}', '${SECRET}')`;

describe.skipIf(!hasPostgres)("beside other transactions", () => {
  test("an erasure waits for an open write, and erases what that wrote", async () => {
    const t = await startTidemark();
    await t.import([call("a")]);
    const writer = await t.session();
    await writer.query(`BEGIN; ${INSERT}; UPDATE tidemark.subsidy SET issuer = '${SECRET}'`);
    const erasing = eraseIn(t, { subject: "subsidy", fields: ["issuer"] });
    await someoneWaits(t);
    await writer.query("COMMIT");
    await erasing;
    expect(await tablesHolding(t)).toEqual([]);
    expect(Object.keys(await mirrorOf(t, "subsidy")())).toHaveLength(2);
  });

  test("a dry run over a subject counts beside an open write", async () => {
    const t = await startTidemark();
    await t.import([call("a", { issuer: SECRET }), call("b", { issuer: undefined })]);
    const writer = await t.session();
    await writer.query(`BEGIN; ${INSERT}`);
    const db = actingAs(t.db, { actor: "tester", reason: "request 1" });
    const request = { subject: "subsidy", fields: ["issuer"] };
    expect(await erase(db, request, { dryRun: true })).toMatchObject({ versions: 1, actor: "tester" });
    await writer.query("ROLLBACK");
    expect(await erase(db, request)).toMatchObject({ versions: 1 });
  });

  test("an erasure waits for an import that has yet to write", async () => {
    const t = await startTidemark();
    await t.import([call("a")]);
    let erasing: Promise<unknown> | undefined;
    async function* entries() {
      erasing = eraseIn(t, { id: "test:a", fields: ["issuer"] });
      await someoneWaits(t);
      yield [{ document: call("a", { issuer: SECRET }), place: "record 1" }];
    }
    await importListing(t.db, { entries: entries() }, { source: "test" });
    expect(await erasing).toMatchObject({ versions: 1 });
    expect(await tablesHolding(t)).toEqual([]);
  });

  test.each(["REPEATABLE READ", "SERIALIZABLE"])("a %s snapshot from before cannot write it back", async (level) => {
    const t = await startTidemark();
    await t.import([call("a")]);
    const writer = await t.session();
    await writer.query(`BEGIN ISOLATION LEVEL ${level}; SELECT FROM tidemark.source`);
    await eraseIn(t, { subject: "subsidy", fields: ["issuer"] });
    await expect(writer.query(INSERT)).rejects.toMatchObject({ code: "40001" });
  });

  test("erasures among imports, publishers, readers and mirrors leave nothing, and the feed whole", async () => {
    const t = await startTidemark();
    const other = await startTidemark({ env: t.env });
    const ids = Array.from({ length: 12 }, (_, n) => `test:c${n}`);
    let round = 0;
    const importAll = () => t.import(ids.map((id) => call(id, { issuer: `${SECRET} ${id}.`, url: `u${round++}` })));
    await importAll();
    const live = await other.subscribe("seq summary { issuer }");
    const pass = mirrorOf(other, "subsidy");
    let isErasing = true;
    const work = [importAll, () => publishPending(other.db), () => other.feed("summary { issuer }"), pass];
    const working = work.map(async (step) => {
      while (isErasing) await step();
    });
    try {
      for (const [index, id] of ids.entries()) {
        await eraseIn(t, { id, fields: index % 2 ? ["issuer"] : undefined });
        for (const node of [t, other]) {
          expect(JSON.stringify(await node.feed("summary { issuer }"))).not.toContain(`${id}.`);
        }
      }
    } finally {
      isErasing = false;
      await Promise.all(working);
    }
    expect(await tablesHolding(t)).toEqual([]);
    expect(JSON.stringify(await pass())).not.toContain(SECRET);
    const events = await t.sql("SELECT seq, record_id, version FROM tidemark.event ORDER BY seq");
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(new Set(events.map(({ record_id, version }) => `${record_id} ${version}`)).size).toBe(events.length);
    expect(await t.sql("SELECT count(*) FROM tidemark.version")).toEqual([{ count: events.length }]);
    const expected = events.slice(ids.length).map(({ seq }) => seq);
    await eventually(() => expect(live.events.map(({ seq }) => seq)).toEqual(expected));
  });
});

test("a mirror verifies although a value is erased between its digest and its last page", async () => {
  const t = await startTidemark();
  await t.import([call("a")]);
  const steps = [
    () =>
      t.import(
        ["a", "b", "c", "d"].map((id) => call(id, { issuer: SECRET })),
        { source: "more" },
      ),
    () => {},
    () => eraseIn(t, { subject: "subsidy", fields: ["issuer"] }),
  ];
  const store = memoryStore(() => steps.shift()?.());
  await mirror({ url: t.url, subject: "subsidy", store, pageSize: 1, verify: true });
  expect(store.records.size).toBe(5);
  expect(JSON.stringify([...store.records])).not.toContain(SECRET);
});

test.skipIf(lacksCluster)(
  "a node that reads from a replica serves no erased value while the replica lags",
  async () => {
    const primary = await ownCluster();
    const standby = await startCluster({ replicaOf: primary });
    onTestFinished(standby.destroy);
    const url = await primary.createDatabase();
    const replicaUrl = url.replace(`:${primary.port}`, `:${standby.port}`);
    const t = await startTidemark({ env: { DATABASE_URL: url, DATABASE_REPLICA_URL: replicaUrl } });
    const served = () => servedText(t.admin, "subsidy", ["test:a"]);
    const servedByReplica = () =>
      eventually(async () => {
        const { answered } = t.server.node.replica!;
        const before = answered.replica;
        const text = await served();
        expect(answered.replica).toBeGreaterThan(before);
        return text;
      });
    await t.import([call("a", { issuer: SECRET })]);
    expect(await servedByReplica()).toContain(SECRET);

    await runSql(replicaUrl, "SELECT pg_wal_replay_pause()");
    await eraseIn(t, { id: "test:a" });
    expect(await served()).not.toContain(SECRET);
    await runSql(replicaUrl, "SELECT pg_wal_replay_resume()");
    expect(await servedByReplica()).not.toContain(SECRET);
  },
);
