import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { publishBatch, publishPending } from "../../src/feed/publish/publish.ts";
import { readUnpublished } from "../../src/feed/publish/unpublished.ts";
import type { ReadState } from "../../src/feed/state/read-state.ts";
import { ReadStateTracker } from "../../src/feed/state/tracker.ts";
import { readSettings } from "../../src/settings.ts";
import { openTestDatabase } from "../support/database.ts";
import { canStartCluster, startCluster } from "../support/postgres.ts";
import { eventually } from "../support/tidemark.ts";

const INSERT = `INSERT INTO tidemark.subsidy (id, titles, issuer) VALUES ('test:a', '{"en": "A"}', 'first')`;
const setIssuer = (issuer: string) => `UPDATE tidemark.subsidy SET issuer = '${issuer}'`;
const lastIssuer = async ({ versions }: ReadState) => (await versions.last("test:a"))?.document.issuer;

/** The state from a reading whose answer is on its way while a write commits and the node publishes it. */
async function overtakenBy(write: string) {
  const { db, close } = await openTestDatabase();
  onTestFinished(close);
  await db.query(INSERT);
  await publishPending(db);
  const writes: string[] = [];
  async function meanwhile() {
    for (const text of writes.splice(0)) {
      await db.query(text);
      readStates.receive((await publishBatch(db, (await readUnpublished(db))!))!);
    }
  }
  const lookup = (text: string, values: unknown[]) => db.lookup(text, values).finally(meanwhile);
  const readStates = new ReadStateTracker(db, 1_000_000, { lookup } as any);
  expect(await lastIssuer(await readStates.fresh())).toBe("first");
  writes.push(write);
  return readStates.fresh();
}

test("a reading that the publisher overtakes gives no record older than its head", async () => {
  const readState = await overtakenBy(setIssuer("second"));
  expect([readState.head.seq, await lastIssuer(readState)]).toEqual([2, "second"]);
});

test.each([
  [
    "subject",
    "INSERT INTO tidemark.subject (name, public) VALUES ('public.new', true)",
    {
      publicSubjects: expect.arrayContaining(["public.new"]),
    },
  ],
  [
    "disabled source",
    "INSERT INTO tidemark.source (id, subject, enabled) VALUES ('off', 'subsidy', false)",
    {
      disabledSources: ["off"],
    },
  ],
  [
    "subject's first source",
    "INSERT INTO tidemark.source (id, subject) VALUES ('tenders', 'notice')",
    {
      subjectsWithSources: expect.arrayContaining(["notice"]),
    },
  ],
])("nor does it lack a %s that is older than its head", async (_, write, expected) => {
  expect(await overtakenBy(`${write}; ${setIssuer("second")}`)).toMatchObject({ head: { seq: 2 }, ...expected });
});

test.skipIf(!canStartCluster)("a version that a crash loses is forgotten, though no reading failed", async () => {
  const cluster = await startCluster({ settings: { wal_writer_delay: "10s", autovacuum: "off" } });
  onTestFinished(cluster.destroy);
  const db = await openDatabase(readSettings({ DATABASE_URL: cluster.url }));
  onTestFinished(() => db.close());
  await db.query(INSERT);
  await publishPending(db);
  const readStates = new ReadStateTracker(db, 1_000_000);
  const second = async () =>
    (await (await readStates.fresh()).versions.get({ recordId: "test:a", version: 2 }))?.document;

  // With the log's writer stopped, this commit stays in memory.
  const [{ pid }] = await db.query<any>("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
  process.kill(pid, "SIGSTOP");
  await db.query(`SET LOCAL synchronous_commit = off; ${setIssuer("lost")}`);
  expect([await lastIssuer(await readStates.fresh()), (await second())?.issuer]).toEqual(["lost", "lost"]);
  process.kill(pid, "SIGKILL");
  await eventually(async () =>
    expect(await db.query("SELECT issuer FROM tidemark.subsidy")).toEqual([{ issuer: "first" }]),
  );

  expect(await lastIssuer(await readStates.fresh())).toBe("first");
  await db.query(setIssuer("kept"));
  expect((await second())?.issuer).toBe("kept");
});
