import { describe, expect, test } from "vitest";
import type { Reader } from "../../src/db/sql.ts";
import { publishCommitted } from "../../src/feed/publish/publish.ts";
import { startPublisher } from "../../src/feed/publish/publisher.ts";
import { ReadStateTracker } from "../../src/feed/state/tracker.ts";
import { seeded } from "../chaos/random.ts";
import { hasPostgres } from "../support/postgres.ts";
import { eventually } from "../support/tidemark.ts";
import { insertCall, startDatabase } from "./publishing.ts";

const PUBLISHED = "SELECT record_id AS id FROM tidemark.event ORDER BY seq";

describe.skipIf(process.env.TIDEMARK_TEST_EMBEDDED)("with other transactions open", { timeout: 300_000 }, () => {
  test.each([
    ["has read", "SELECT FROM tidemark.subject"],
    ["has written", insertCall("held")],
  ])("a write and a read cost no more over time beside an idle transaction that %s", async (_, statement) => {
    const { db, rows, session } = await startDatabase();
    await (await session()).query(`BEGIN ISOLATION LEVEL REPEATABLE READ; ${statement.replace("test:", "other:")}`);
    let buffers = 0;
    let isCounting = false;
    async function lookup(text: string, values?: unknown[]) {
      if (!isCounting) return db.lookup(text, values);
      const explain = `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${text}`;
      const [explained] = await db.transaction((tx) => tx.query<any>(explain, values), { dryRun: true });
      const { Plan } = explained["QUERY PLAN"][0];
      buffers += Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"];
      return db.lookup(text, values);
    }
    const reader = { lookup } as Reader;
    const readStates = new ReadStateTracker(db, 1_000_000, reader);
    let written = 0;
    async function costAfter(writes: number) {
      for (isCounting = false, buffers = 0; !isCounting; ) {
        isCounting = ++written === writes;
        await rows(`SET LOCAL synchronous_commit = off; ${insertCall(`${written}`)}`);
        await readStates.fresh();
        await publishCommitted(reader);
      }
      return buffers;
    }
    const [early, late] = [await costAfter(300), await costAfter(1_200)];
    expect(late).toBeLessThan(early * 1.25);
  });

  test("transactions that commit in any order, or roll back, are all named to readers and published", async () => {
    const { db, rows, session } = await startDatabase();
    await rows(insertCall("first"));
    const readStates = new ReadStateTracker(db, 1_000_000);
    const random = seeded(1, "commits");
    const slowest = await session();
    await slowest.query(`BEGIN; ${insertCall("slowest")}`);
    const writers = await Promise.all([1, 2, 3, 4].map(async () => ({ client: await session(), key: "" })));
    const committed = ["test:first"];
    const isKnown = async (id: string) => !!(await (await readStates.fresh()).versions.last(id));
    for (let step = 0; step < 500; step++) {
      const writer = random.pick(writers);
      if (!writer.key) {
        writer.key = `${step}`;
        await writer.client.query(`BEGIN; ${insertCall(writer.key)}`);
      } else {
        const [id, commits] = [`test:${writer.key}`, random.below(2) === 0];
        expect(await isKnown(id)).toBe(false);
        await writer.client.query(commits ? "COMMIT" : "ROLLBACK");
        expect(await isKnown(id)).toBe(commits);
        if (commits) committed.push(id);
        writer.key = "";
      }
      await publishCommitted(db);
    }
    const RANGES = "SELECT count(*) FROM tidemark.feed, unnest(pending_ids)";
    expect((await rows(RANGES))[0].count).toBeLessThanOrEqual(65);
    await slowest.query("COMMIT");
    await publishCommitted(db);
    expect((await rows(PUBLISHED)).map(({ id }) => id)).toEqual([...committed, "test:slowest"]);

    for (const { client } of writers) await client.query("ROLLBACK");
    await eventually(async () => {
      await rows(insertCall(`later${committed.push("")}`));
      await publishCommitted(db);
      expect(await rows(RANGES)).toEqual([{ count: 1 }]);
    }, 120_000);
  });
});

test("a queue whose ids start again is still published", async () => {
  const { db, rows } = await startDatabase();
  await rows(insertCall("a"));
  await publishCommitted(db);
  await rows(`ALTER TABLE tidemark.pending ALTER id RESTART; ${insertCall("b")}`);
  const publisher = startPublisher(db, { tracksTables: () => false, onPublished() {}, onError: console.error });
  await eventually(async () => expect(await rows(PUBLISHED)).toHaveLength(2)).finally(() => publisher.stop());
});

test.skipIf(!hasPostgres)("publishing does not read every span once the table was analysed while empty", async () => {
  const { db, rows } = await startDatabase();
  await rows("VACUUM ANALYZE tidemark.span");
  await rows(
    `INSERT INTO tidemark.subsidy (id, titles) SELECT 'test:' || n, '{"en": "Call"}' FROM generate_series(1, 3000) n`,
  );
  await publishCommitted(db);
  // The publisher's connection, since no other has been used.
  await db.lookup("SELECT pg_stat_force_next_flush()");
  const [counts] = await db.lookup<any>(`SELECT n_tup_ins AS written, idx_tup_fetch + seq_tup_read AS read
    FROM pg_stat_user_tables WHERE relid = 'tidemark.span'::regclass`);
  expect(counts).toEqual({ written: 3000, read: 0 });
});
