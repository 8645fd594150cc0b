import { createHash } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { contentHash } from "../../src/records/hash.ts";
import { track } from "../../src/tracking/track.ts";
import { serveCli } from "../support/cli.ts";
import { apiAt, startTidemark } from "../support/tidemark.ts";
import { insertCall, startWith } from "./publishing.ts";

const SLOW = { timeout: 300_000 };

test("one UPDATE that empties 1,800 rows of 320 kB is published in a 256 MB heap", SLOW, async () => {
  const t = await startWith("body text");
  await t.rows("INSERT INTO docs SELECT n, repeat('x', 320000) FROM generate_series(1, 1800) n");
  await t.rows("UPDATE docs SET body = NULL");
  await t.rows(insertCall("after"));
  await t.publishInSmallHeap();
  const [counts] = await t.rows(`SELECT count(*), max(seq), count(DISTINCT (record_id, version)) AS distinct,
    count(*) FILTER (WHERE size > 320000) AS whole, max(seq) FILTER (WHERE subject = 'subsidy') AS last FROM tidemark.event`);
  expect(counts).toEqual({ count: 3601, max: 3601, distinct: 3601, whole: 1800, last: 3601 });
});

test("a row of 200 MB gets its events and its content hash in a 256 MB heap", SLOW, async () => {
  const names = Array.from({ length: 26 }, (_, n) => String.fromCharCode(97 + n));
  const t = await startWith(names.map((name) => `${name} text`).join());
  // The first column grows sixfold when it is escaped.
  const letterOf = (name: string) => (name === "a" ? "\u0001" : name);
  await t.rows(`INSERT INTO docs SELECT 1, ${names.map((name) => `repeat('${letterOf(name)}', 7700000)`)}`);
  await t.rows(`UPDATE docs SET ${names.map((name) => `${name} = NULL`)}`);
  await t.rows(insertCall("after"));
  await t.publishInSmallHeap();

  const expected = createHash("sha256");
  for (const name of names) {
    expected.update(`${name === "a" ? "{" : ","}"${name}":${JSON.stringify(letterOf(name).repeat(7_700_000))}`);
    if (name === "i") expected.update(',"id":1');
  }
  expect((await t.hashes())[0]).toBe(expected.update("}").digest("hex"));
  const [, emptied, after] = await t.events();
  expect(emptied.changes.map(([field]: string[]) => field)).toEqual(names);
  expect(emptied.changes.filter(([, omitted]: string[]) => !omitted)).toHaveLength(2);
  expect(after.id).toBe("test:after");
});

test("a diff of 600,000 leaves, or with long paths, names its top-level field", SLOW, async () => {
  const t = await startWith("data jsonb, note text");
  const leaves = (count: number, value: number) =>
    `(SELECT jsonb_object_agg(to_hex(n), ${value}) FROM generate_series(1, ${count}) n)`;
  const longPaths = (value: number) => `jsonb_build_object(repeat('k', 100000), ${leaves(5_000, value)})`;
  const empties = "(SELECT jsonb_build_array(jsonb_agg('{}'::jsonb)) FROM generate_series(1, 1900000))";
  await t.rows(`INSERT INTO docs VALUES (1, ${leaves(600_000, 1)}), (2, ${longPaths(1)}), (3, ${empties})`);
  await t.rows(
    `UPDATE docs SET note = 'new', data = CASE id WHEN 1 THEN ${leaves(600_000, 2)} WHEN 2 THEN ${longPaths(2)} END`,
  );
  await t.publishInSmallHeap();
  const changes = Object.fromEntries(
    (await t.events()).slice(3).map(({ id, changes }) => [id, Object.fromEntries(changes)]),
  );
  expect(changes).toEqual({
    "public.docs:1": { data: ["before", "after"], note: null },
    "public.docs:2": { data: null, note: null },
    "public.docs:3": { data: ["before"], note: null },
  });
  const spans = await t.rows(`SELECT content_hash AS hash, document FROM tidemark.span JOIN tidemark.version
    USING (record_id, version) WHERE version = 1`);
  expect(spans.map(({ hash }) => hash)).toEqual(spans.map(({ document }) => contentHash("public.docs", document)));
});

test("a node with a 256 MB heap compares and serves large rows, however a query repeats that", SLOW, async () => {
  const names = [..."abcdefghjk"];
  const t = await startTidemark();
  await t.sql(`CREATE TABLE docs (id int PRIMARY KEY, ${names.map((name) => `${name} text`)})`);
  await track(t.db, [{ table: "docs", public: true }]);
  for (const id of [1, 2]) await t.sql(`INSERT INTO docs SELECT ${id}, ${names.map(() => "repeat('a', 7000000)")}`);
  await t.sql("UPDATE docs SET a = 'short', b = NULL WHERE id = 1");
  const node = await serveCli({ ...t.env, NODE_OPTIONS: "--max-old-space-size=256" });
  onTestFinished(async () => void (await node.stop()));
  const api = apiAt(node.url);

  const changes = [{ field: "a" }, { field: "b" }];
  const diffs = Array.from({ length: 50 }, (_, n) => `d${n}: diff(from: 1, to: 2) { field }`);
  const { row, changes: feed } = await api.query(`{
    row(id: "public.docs:1") { ${diffs.join(" ")} back: diff(from: 2, to: 1) { after } }
    changes(last: 1) { nodes { snapshot { contentHash changes { field } } } } }`);
  expect([row.d0, row.d49, feed.nodes[0].snapshot.changes]).toEqual([changes, changes, changes]);
  expect(row.back.map(({ after }) => after.length)).toEqual([7_000_000, 7_000_000]);
  const [span] = await t.sql("SELECT content_hash FROM tidemark.span ORDER BY seq DESC LIMIT 1");
  expect(feed.nodes[0].snapshot.contentHash).toBe(span.content_hash);

  expect((await api.query(`{ row(id: "public.docs:2") { document } }`)).row.document.k).toHaveLength(7_000_000);
  const both = await api.failure(`{ nodes(ids: ["public.docs:1", "public.docs:2"]) { ... on Row { document } } }`);
  expect(both).toMatchObject({ code: "TOO_COMPLEX", message: expect.stringContaining("this node's memory") });
  expect(await api.query(`{ row(id: "public.docs:1") { version } }`)).toEqual({ row: { version: 2 } });
});
