import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { publishBatch, publishPending } from "../../src/feed/publish/publish.ts";
import { readUnpublished } from "../../src/feed/publish/unpublished.ts";
import { diffLargeDocument, hashLargeDocument } from "../../src/history/large-document.ts";
import { MAX_CHANGES_BYTES } from "../../src/records/bounded-changes.ts";
import { diff } from "../../src/records/diff.ts";
import { contentHash } from "../../src/records/hash.ts";
import { runCli } from "../support/cli.ts";
import { insertCall, startDatabase, startWith } from "./publishing.ts";

const BOTH = ["before", "after"];

function catchWarnings() {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return () => warn.mock.calls.join("\n");
}

test("a batch ends early when small documents make large events, and the rest of its chunk follows", async () => {
  const t = await startWith("data jsonb");
  const data = (value: number) =>
    `jsonb_build_object(repeat('k', 5000), (SELECT jsonb_object_agg(n, ${value}) FROM generate_series(1, 1000) n))`;
  await t.rows(`INSERT INTO docs SELECT n, ${data(1)} FROM generate_series(1, 5) n`);
  await publishPending(t.db);
  await t.rows(`UPDATE docs SET data = ${data(2)}`);
  const batch = (await readUnpublished(t.db))!;
  expect((await publishBatch(t.db, batch))?.events).toHaveLength(2);
  expect(await publishBatch(t.db, batch)).toBeUndefined();
  await publishPending(t.db);
  const events = await t.rows(
    "SELECT record_id, size, octet_length(changes::text) AS bytes FROM tidemark.event WHERE version = 2",
  );
  expect(events.map(({ record_id }) => record_id).sort()).toEqual([1, 2, 3, 4, 5].map((n) => `public.docs:${n}`));
  for (const { size, bytes } of events) expect([size > bytes, size < bytes + 1_000]).toEqual([true, true]);
});

test("a large row keeps the leaves that changed, and its removal loads no document", async () => {
  const t = await startWith("data jsonb, a text, b text");
  await t.rows(
    `INSERT INTO docs VALUES (1, jsonb_build_object('n', 1, 'text', repeat('x', 7000000)), repeat('a', 7000000))`,
  );
  await t.rows(`UPDATE docs SET data = data || '{"n": 2}', a = repeat('é', 3600000), b = repeat('b', 6000000)`);
  await publishPending(t.db);
  const [, { changes, size }] = await t.events();
  expect(Object.fromEntries(changes)).toEqual({ a: ["after"], b: null, "data.n": null });
  expect(size).toBeLessThan(MAX_CHANGES_BYTES);
  await t.rows("DELETE FROM docs");
  expect((await readUnpublished(t.db))?.versions).toMatchObject([{ document: null, previousDocument: null }]);
});

test("a document read in parts has the hash and the changes of one read whole", async () => {
  const t = await startWith(`data jsonb, "\uff5e" text, "😀" jsonb`);
  const text = fc.string({ unit: "grapheme" });
  const json = fc.jsonValue({ stringUnit: "grapheme", maxDepth: 3 }).map((value) => JSON.stringify(value));
  const upsert = `INSERT INTO docs VALUES (1, $1, $2, $3) ON CONFLICT (id)
    DO UPDATE SET data = $1, "\uff5e" = $2, "😀" = $3`;
  for (const values of fc.sample(fc.tuple(json, text, json), { seed: 1, numRuns: 40 })) await t.rows(upsert, values);
  const versions = await t.rows(
    `SELECT record_id AS "recordId", version, document FROM tidemark.version ORDER BY version`,
  );
  for (const [index, key] of versions.slice(1).entries()) {
    expect(await hashLargeDocument(t.db, key)).toBe(contentHash("public.docs", key.document));
    expect(await diffLargeDocument(t.db, "public.docs", key)).toEqual(
      diff("public.docs", versions[index].document, key.document),
    );
  }
});

test("a record that cannot be compared, or whose event Postgres refuses, holds up no other", async () => {
  const t = await startWith("body text");
  const warnings = catchWarnings();
  await t.rows(`INSERT INTO docs SELECT generate_series(1, 5); ${insertCall("odd")}`);
  await publishPending(t.db);
  await t.rows("ALTER TABLE tidemark.event ADD CHECK (changes::text NOT LIKE '%refused%')");
  await t.rows(`SET LOCAL tidemark.cause = import; UPDATE tidemark.subsidy SET eligibility = '{"rules": 7}'`);
  await t.rows("UPDATE docs SET body = CASE id WHEN 3 THEN 'refused' ELSE 'fine' END");
  await publishPending(t.db);
  expect((await t.events()).slice(6).map(({ id, changes }) => [id, ...changes])).toEqual([
    ["test:odd", ["eligibility", BOTH]],
    ...[1, 2, 3, 4, 5].map((n) => [`public.docs:${n}`, ["body", n === 3 ? BOTH : null]]),
  ]);
  expect(warnings()).toContain("version 2 of test:odd is published without its changed values");
  expect(warnings()).toContain("version 2 of public.docs:3 is published without");
});

test("a command whose write committed succeeds with a warning when publishing fails", async () => {
  const t = await startDatabase();
  await t.rows("CREATE TABLE docs (id int PRIMARY KEY); INSERT INTO docs VALUES (1)");
  await t.rows("ALTER TABLE tidemark.event ADD CONSTRAINT broken CHECK (false)");
  const { code, stderr } = await runCli(["track", "docs"], t.env);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/the write is saved.*broken.*will publish it/)]);
  await t.rows("ALTER TABLE tidemark.event DROP CONSTRAINT broken");
  await publishPending(t.db);
  expect(await t.rows("SELECT record_id FROM tidemark.event")).toEqual([{ record_id: "public.docs:1" }]);
});

test.skipIf(process.env.TIDEMARK_TEST_EMBEDDED)("a writer does not wait for a feed that is stalled", async () => {
  const t = await startDatabase({ TIDEMARK_DATABASE_TIMEOUT: "1s" });
  const warnings = catchWarnings();
  await (await t.session()).query("BEGIN; LOCK tidemark.event");
  await t.rows(insertCall("a"));
  await publishPending(t.db);
  expect(warnings()).toContain("the write is saved");
});
