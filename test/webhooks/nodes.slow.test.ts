import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { saveProgress } from "../../src/alerts/webhooks/progress.ts";
import { Lease } from "../../src/db/lease.ts";
import { lacksCluster, lacksPgBouncer, metricsOf, newDatabase, nodeProcess } from "../operation/setup.ts";
import { pgBin } from "../support/cluster.ts";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { eventually, openTidemark } from "../support/tidemark.ts";
import { calls, heldAnswer, hook, startSender } from "./hooks.ts";

const run = promisify(execFile);

test.skipIf(lacksPgBouncer)(
  "behind PgBouncer one node sends, and hands over with no repeat when it stops",
  async () => {
    const pooler = await startPgBouncer(await newDatabase(), 4);
    onTestFinished(pooler.stop);
    const env = { DATABASE_URL: pooler.url, TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1" };
    const first = await openTidemark({ env });
    const it = await hook(first, { batchSize: 2 });
    await eventually(() => expect(first.server.node.deliveries.isSending).toBe(true));
    const second = await startSender({ env });
    await second.import(calls("a", "b", "c"));
    await it.got("a", "b", "c").finally(first.close);
    expect(second.server.node.deliveries.counts.events).toBe(0);
    await second.import(calls("d"));
    await it.got("a", "b", "c", "d");
  },
);

test.skipIf(lacksCluster)("a node that stalls is taken over, and sends and saves nothing when it wakes", async () => {
  const env = { DATABASE_URL: await newDatabase(), TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1" };
  const stalling = await nodeProcess({ ...env, TIDEMARK_DATABASE_TIMEOUT: "3s" });
  const held = heldAnswer();
  const it = await hook(stalling, {}, held.answer);
  await eventually(async () => expect((await metricsOf(stalling.url)).tidemark_webhook_sender).toBe(1));
  const other = await startSender({ env });
  await other.import(calls("a", "b", "c"));
  await it.got("a");
  stalling.child.kill("SIGSTOP");
  held.release(204);
  await it.got("a", "a", "b", "c");
  expect(it.requests[1]!.id).toBe(it.requests[0]!.id);
  const cursor = await other.latestCursor();
  await it.reaches({ cursor }, other.admin);

  stalling.child.kill("SIGCONT");
  expect((await metricsOf(stalling.url)).tidemark_webhook_sender).toBe(0);
  expect(await stalling.stop()).toBe(0);
  expect(it.keys()).toEqual(["a", "a", "b", "c"]);
  expect(await it.read(other.admin)).toMatchObject({ cursor });
});

test("progress is not saved without the lease, nor into a database that lacks the events that the node knew", async () => {
  const tm = await startSender();
  const it = await hook(tm);
  await it.do("pauseWebhook");
  const { id, revision, rewind } = await tm.db.prisma.webhook.findFirstOrThrow();
  const rows = [{ id, revision, rewind, cursor: "later", status: "PAUSED" as const, failures: 0 }];
  const { head } = await tm.server.node.readStates.fresh();
  const [lost, held] = [(await Lease.take(tm.db, "one"))!, (await Lease.take(tm.db, "another"))!];
  onTestFinished(() => held.release());
  await lost.release();
  expect(await saveProgress(tm.db, lost, head, rows)).toEqual(new Set());
  expect(await saveProgress(tm.db, held, { ...head, seq: head.seq + 1 }, rows)).toEqual(new Set());
  expect((await it.read()).cursor).toBe(it.cursor);
  expect(await saveProgress(tm.db, held, head, rows)).toEqual(new Set([id]));
});

test.skipIf(lacksCluster)(
  "after a restore under a running node, it goes on from the restored cursor with new ids",
  async () => {
    const url = await newDatabase();
    const tm = await startSender({ env: { DATABASE_URL: url, TIDEMARK_DATABASE_TIMEOUT: "3s" } });
    const it = await hook(tm);
    await tm.import(calls("a"));
    await it.reaches({ cursor: await eventually(() => it.events()[0].data.cursor) });
    const dump = await run(pgBin("pg_dump"), ["--schema=tidemark", url], { maxBuffer: 2 ** 26 });
    await tm.import(calls("lost 1", "lost 2"));
    await it.got("a", "lost 1", "lost 2");
    await eventually(async () => {
      const restoring = run(pgBin("psql"), ["-q1", "-vON_ERROR_STOP=1", "-cDROP SCHEMA tidemark CASCADE", "-f-", url]);
      restoring.child.stdin!.on("error", () => {}).end(dump.stdout);
      await restoring;
    });
    await tm.import(calls("b"));
    await it.got("a", "lost 1", "lost 2", "b");
    expect(it.events().map(({ data }) => data.seq)).toEqual([1, 2, 3, 2]);
    expect(new Set(it.requests.map(({ id }) => id)).size).toBe(4);
  },
);
