import { expect, onTestFinished, test, vi } from "vitest";
import { publishBatch, publishCommitted } from "../../src/feed/publish/publish.ts";
import { readUnpublished } from "../../src/feed/publish/unpublished.ts";
import { takeInInbox } from "../../src/history/inbox.ts";
import { startDatabase, startWith } from "./publishing.ts";

const ROWS = 600;

/** A queue that fits one batch, and in which every record's three versions lie in different parts or the same. */
async function startWithBacklog() {
  const t = await startWith("n int");
  await t.rows(`INSERT INTO docs SELECT id, 0 FROM generate_series(1, ${ROWS}) id`);
  for (const n of [1, 2]) {
    await takeInInbox(t.db);
    await t.rows(`UPDATE docs SET n = ${n}`);
  }
  await takeInInbox(t.db);
  return {
    ...t,
    async expectWholeFeed() {
      expect(await t.rows("SELECT count(*), max(seq) FROM tidemark.event")).toEqual([
        { count: 3 * ROWS, max: 3 * ROWS },
      ]);
      expect(await t.rows("SELECT seq, record_id, version, until_seq FROM tidemark.span ORDER BY seq")).toEqual(
        await t.rows(`SELECT seq, record_id, version, lead(seq) OVER (PARTITION BY record_id ORDER BY version) AS until_seq
          FROM tidemark.event ORDER BY seq`),
      );
    },
  };
}

test("a batch in several parts gives its events as they are stored, and spans that join", async () => {
  const t = await startWithBacklog();
  const publication = await publishBatch(t.db, (await readUnpublished(t.db))!);
  const stored = await t.rows(
    `SELECT seq, nonce, published_at AS "publishedAt", size, tags, changes FROM tidemark.event ORDER BY seq`,
  );
  expect(new Set(stored.map(({ nonce }) => nonce)).size).toBeGreaterThan(1);
  expect(publication).toMatchObject({ events: stored, leftSome: false });
  await t.expectWholeFeed();
});

test("a publisher that is overtaken between two parts stops there", async () => {
  const t = await startWithBacklog();
  let statements = 0;
  const overtaken = {
    ...t.db.within(undefined),
    async lookup(text: string, values?: unknown[]) {
      if (++statements === 2) await publishCommitted(t.db);
      return t.db.lookup<never>(text, values);
    },
  };
  const publication = await publishBatch(overtaken, (await readUnpublished(t.db))!);
  expect([statements, publication?.leftSome]).toEqual([2, true]);
  await t.expectWholeFeed();
});

test("an event that Postgres refuses in a later part loses only its own values", async () => {
  const t = await startWithBacklog();
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  await t.rows("ALTER TABLE tidemark.event ADD CHECK (seq <> 1000 OR changes::text LIKE '%omitted%')");
  await publishCommitted(t.db);
  expect(await t.rows("SELECT seq FROM tidemark.event WHERE changes::text LIKE '%omitted%'")).toEqual([{ seq: 1000 }]);
  await t.expectWholeFeed();
});

test("labels that mean something in an array's text are stored as they are", async () => {
  const t = await startDatabase();
  const regions = ['a"b', "c\\d", "{e,f}", "NULL", "g\nh", "é😀"];
  await t.rows(`INSERT INTO tidemark.subsidy (id, titles, regions) VALUES ('test:"{\\é}', '{"en": "A"}', $1)`, [
    regions,
  ]);
  await publishCommitted(t.db);
  expect(await t.rows("SELECT record_id, tags FROM tidemark.event")).toEqual([
    { record_id: 'test:"{\\é}', tags: expect.arrayContaining(regions.map((region) => `region=${region}`)) },
  ]);
});
