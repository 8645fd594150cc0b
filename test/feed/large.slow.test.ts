import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { follow } from "../../src/client/index.ts";
import { eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";

const COLUMNS = [..."abcdefghij"];
const VALUE_BYTES = 7_000_000;
const CHANGES = "changes { field before after omitted }";
const [CREATED, CHANGED, LAST] = [2, 3, 4];

let t: Tidemark;

beforeAll(async () => {
  t = await openTidemark({ env: { TIDEMARK_CACHE_MB: "32" } });
  await t.sql(`CREATE TABLE public.wide (id int PRIMARY KEY, note text, ${COLUMNS.map((name) => `${name} text`)})`);
  expect(await t.cli("track", "public.wide", "--public")).toMatchObject({ code: 0 });
  await t.sql("INSERT INTO public.wide (id) VALUES (1)");
  await t.sql(`INSERT INTO public.wide VALUES (2, null, ${COLUMNS.map(() => `repeat('x', ${VALUE_BYTES})`)})`);
  const five = COLUMNS.slice(0, 5).map((name) => `${name} = repeat('y', ${VALUE_BYTES})`);
  await t.sql(`UPDATE public.wide SET note = 'small', ${five} WHERE id = 2`);
  await t.sql("INSERT INTO public.wide (id) VALUES (3)");
}, 120_000);
afterAll(() => t.close());

/** Of the five pairs of large values, two values fit. Each of the others is null and marked. */
function expectBounded(changes: any[]) {
  expect(changes.map(({ field }) => field)).toEqual([...COLUMNS.slice(0, 5), "note"]);
  expect(changes.at(-1)).toEqual({ field: "note", before: null, after: "small", omitted: null });
  const sides = changes
    .slice(0, 5)
    .flatMap(({ before, after, omitted }) => [
      omitted?.includes("BEFORE") ? before : before.length,
      omitted?.includes("AFTER") ? after : after.length,
    ]);
  expect(sides.filter((side) => side !== null)).toEqual([VALUE_BYTES, VALUE_BYTES]);
}

/** Counts the statements that the server's readers run from now on, and the most text that one of them gave. */
function watchReads() {
  const seen = { statements: 0, mostBytes: 0 };
  const { db, cache } = t.server.node.readStates.latest;
  cache.clear();
  for (const method of ["query", "lookup", "shortLookup"] as const) {
    const run = db[method].bind(db);
    const spy = vi.spyOn(db, method).mockImplementation(async (text, values) => {
      const rows = await run<object>(text, values);
      seen.statements += Number(/FROM tidemark\.event WHERE seq (BETWEEN|= ANY)/.test(text));
      const bytes = rows.flatMap(Object.values).reduce((sum, value) => sum + String(value).length, 0);
      seen.mostBytes = Math.max(seen.mostBytes, bytes);
      return rows;
    });
    onTestFinished(() => spy.mockRestore());
  }
  onTestFinished(() => expect(seen.mostBytes, "what the watched readers gave").toBeGreaterThan(0));
  return seen;
}

/** Stores an event's changes as they were before events had a size or a bound. */
const storeUnbounded = (seq: number, changesSql: string) =>
  t.db.transaction(async (tx) => {
    await tx.query("ALTER TABLE tidemark.event DISABLE TRIGGER USER");
    await tx.query(`UPDATE tidemark.event SET size = NULL, changes = (${changesSql}) WHERE seq = $1`, [seq]);
  });

const changesAt = async (seq: number) =>
  (await t.query(`{ node(id: "change/${seq}") { ... on Change { ${CHANGES} } } }`)).node.changes;

async function expectEveryReaderToPass() {
  for (const filter of [undefined, { subjects: ["public.wide"] }]) {
    const polled = await t.feed(`seq ${CHANGES}`, { filter });
    expect(polled.map(({ seq }) => seq)).toEqual([1, CREATED, CHANGED, LAST]);
    expectBounded(polled[CHANGED - 1].changes);
  }
  expectBounded(await changesAt(CHANGED));
  for await (const { seq, changes } of follow({ url: t.url, since: "2020-01-01" })) {
    if (seq === CHANGED) expectBounded(changes);
    if (seq === LAST) break;
  }
}

test("every reader gets past a huge event, and is told which values were omitted", expectEveryReaderToPass);

test("a huge event that was stored unbounded is bounded before it is loaded", async () => {
  await storeUnbounded(
    CHANGED,
    `SELECT json_agg(json_build_object('field', key, 'before', old.document -> key, 'after', value) ORDER BY key)
     FROM tidemark.version old JOIN tidemark.version new USING (record_id), jsonb_each(new.document)
     WHERE old.version = 1 AND new.version = 2 AND key IN ('a', 'b', 'c', 'd', 'e', 'note')`,
  );
  const reads = watchReads();
  await expectEveryReaderToPass();
  expect(reads.mostBytes).toBeGreaterThan(2 * VALUE_BYTES);
  expect(reads.mostBytes).toBeLessThan(16_100_000);
});

test("Version.changes and diff have the same bound", async () => {
  const { row } = await t.query(`{ row(id: "public.wide:2") {
    diff(from: 1, to: 2) { field before after omitted } versions { nodes { version ${CHANGES} } pageInfo { hasNextPage } } } }`);
  expect([row.versions.nodes.length, row.versions.pageInfo.hasNextPage]).toEqual([1, true]);
  expectBounded(row.diff);
  expectBounded(row.versions.nodes[0].changes);
});

test("a row of 70 MB reaches row, snapshot and a verified mirror, and aliases cannot multiply it", async () => {
  const lengthOf = (document: any) => document.j?.length ?? 0;
  const { row } = await t.query(`{ row(id: "public.wide:2") { document } }`);
  expect(lengthOf(row.document)).toBe(VALUE_BYTES);

  const fields = `${CHANGES} snapshot { document validTo }`;
  const lengths = (events: any[]) => events.map(({ snapshot }) => lengthOf(snapshot.document));
  expect(lengths(await t.feed(fields))).toEqual([0, VALUE_BYTES, VALUE_BYTES, 0]);
  const live = await t.subscribe(fields, { after: null, since: "2020-01-01" });
  await eventually(() => expect(lengths(live.events)).toEqual([0, VALUE_BYTES, VALUE_BYTES, 0]));
  await live.close();

  const folder = await mkdtemp(join(tmpdir(), "tidemark-large-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const into = join(folder, "wide.jsonl");
  const mirrored = await t.cli("mirror", t.url, "--subject", "public.wide", "--into", into, "--verify");
  expect(mirrored).toMatchObject({ code: 0, stdout: expect.stringContaining("3 written, 0 removed. Verified") });
  expect((await stat(into)).size).toBeGreaterThan(10 * VALUE_BYTES);

  for (const query of [
    `{ row(id: "public.wide:2") { document again: document } }`,
    `{ row(id: "public.wide:2") { document } again: row(id: "public.wide:2") { document } }`,
    `{ node(id: "change/${CHANGED}") { ... on Change { ${COLUMNS.map((name) => `${name}: ${CHANGES}`)} } } }`,
  ]) {
    expect(await t.failure(query)).toMatchObject({ code: "TOO_COMPLEX" });
  }
}, 120_000);

test("an unbounded event whose field names alone are too large names its top-level fields", async () => {
  await storeUnbounded(
    CHANGED,
    `SELECT json_agg(json_build_object('field', 'a.' || repeat('k', 1000) || n, 'before', 1, 'after', 2))
     FROM generate_series(1, 17000) n`,
  );
  t.server.node.readStates.latest.cache.clear();
  expect(await changesAt(CHANGED)).toEqual([{ field: "a", before: null, after: null, omitted: ["BEFORE", "AFTER"] }]);
});

test("large events are loaded a page's bytes at a time, and not at all if a filter refuses them", async () => {
  await t.sql("INSERT INTO public.wide (id) SELECT generate_series(11, 50)");
  const after = await t.latestCursor();
  await t.sql("UPDATE public.wide SET a = repeat('z', 1000000) WHERE id > 10");

  const reads = watchReads();
  expect(await t.feed("seq", { after, filter: { types: ["public.wide.removed"] } })).toEqual([]);
  expect(reads.mostBytes).toBeLessThan(100_000);

  for (const filter of [undefined, { types: ["public.wide.updated"] }]) {
    for (const fields of [CHANGES, "snapshot { document }"]) {
      t.server.node.readStates.latest.cache.clear();
      const live = await t.subscribe(fields, { after, filter });
      await eventually(() => expect(live.events).toHaveLength(40));
      await live.close();
      expect(await t.feed(fields, { after, filter })).toHaveLength(40);
    }
  }
  expect(reads.mostBytes).toBeLessThan(16_100_000);
}, 120_000);

test("a row that its escapes make larger than a response reaches sync", async () => {
  const after = await t.latestCursor();
  await t.sql("INSERT INTO public.wide (id, a, b) VALUES (99, repeat(chr(1), 6000000), repeat(chr(2), 6000000))");
  const { sync } = await t.query(
    `{ sync(subject: "public.wide", after: "${after}") { nodes { ... on Version { document } } } }`,
  );
  expect(sync.nodes[0].document.a.length).toBe(6_000_000);
});

test("a page of small events takes one statement", async () => {
  await t.sql("INSERT INTO public.wide (id) SELECT generate_series(101, 200)");
  await t.server.node.readStates.fresh();
  const reads = watchReads();
  expect((await t.query(`{ changes(last: 100) { nodes { ${CHANGES} } } }`)).changes.nodes).toHaveLength(100);
  expect(reads.statements).toBe(1);
});
