import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { AnalysedDocuments } from "../../src/search/analysed-documents.ts";
import { indexPending } from "../../src/search/index/indexer.ts";
import { createMatcher } from "../../src/search/matcher.ts";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";

const SEARCH = `query ($q: String, $filter: RecordFilter) {
  subsidies(q: $q, filter: $filter, first: 1000) { totalCount suggestion nodes { id status } } }`;
const search = async (t: Tidemark, q?: string, filter?: object) => (await t.query(SEARCH, { q, filter })).subsidies;
const WORDS = "otter otters heron beaver walrus of the SMEs".split(" ");

const many = (count: number, round = 0) =>
  Array.from({ length: count }, (_, n) =>
    call(`r${n}`, {
      descriptions: { en: [3, 5, 7].map((step) => WORDS[(n + round * step + (n >> step)) % WORDS.length]).join(" ") },
      regions: [["FR108", "FR-75", "DE1"][(n + round) % 3]],
    }),
  );

async function indexAll(t: Tidemark) {
  while (await indexPending(t.db));
}

const stored = async (t: Tidemark) =>
  (await t.sql("SELECT sum(cardinality(versions))::int AS count FROM tidemark.search_segment"))[0].count;

test.each(["512", "0"])("every node agrees with the matcher through any writes, with %s MB of cache", async (mb) => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: mb } });
  const other = await startTidemark({ env: t.env });
  const queries = ["otter", '"heron beaver"', "wal* -otter", "SME OR heron", "otter of the heron", undefined];
  const some = (n: number) => `abs(hashtext(id || ${n})) % ${1 + (n % 4) ** 3} = 0`;
  const writes = [
    (n: number) => t.import(many(600 + 3 * n, n)),
    (n: number) => t.db.query(`UPDATE tidemark.subsidy SET issuer = '${WORDS[n % 5]}' WHERE ${some(n)}`),
    (n: number) => t.db.query(`DELETE FROM tidemark.subsidy WHERE ${some(4 * n + 2)}`),
    () => indexAll(t),
    () => t.sql("CALL tidemark.reindex('subsidy')"),
  ];
  const steps = fc.sample(fc.tuple(fc.nat(4), fc.nat(20)), { seed: 3, numRuns: 12 });
  let found = 0;
  for (const [step, [kind, n]] of [[0, 0] as const, ...steps].entries()) {
    await writes[kind]!(n);
    const rows = await t.db.query<any>("SELECT tidemark.document(r) FROM tidemark.subsidy r ORDER BY id");
    const [q, filter] = [queries[step % queries.length], step % 2 ? { regions: ["FR1"] } : {}];
    const matcher = createMatcher("subsidy", q, filter);
    const documents = new AnalysedDocuments("subsidy");
    for (const { document } of rows) documents.add(document);
    const expected = matcher.slotsIn(documents).map((slot) => rows[slot]);
    if (expected.length) found++;
    for (const node of [t, other]) {
      const { nodes } = await search(node, q, filter);
      expect(nodes.map(({ id }: any) => id).sort(), `step ${step}`).toEqual(
        expected.map(({ document }) => document.id),
      );
    }
  }
  expect(found).toBeGreaterThan(8);
});

test("an import stores its own segment, and stale ones go", async () => {
  const t = await startTidemark();
  await t.import(many(600));
  expect([await stored(t), await t.sql("TABLE tidemark.search_queue")]).toEqual([600, []]);
  await t.import(many(600, 1));
  await indexAll(t);
  await expect.poll(() => stored(t)).toBe(600);
});

test("a page holds only matches while its records change and go", async () => {
  const t = await startTidemark();
  await t.import(many(20));
  let isDone = false;
  const writing = (async () => {
    for (let n = 0; n < 150; n++) {
      const id = `'test:r${(n * 7) % 20}'`;
      await t.db.query(`UPDATE tidemark.subsidy SET status = '${n % 3 ? "closed" : "open"}' WHERE id = ${id}`);
      if (n % 15 === 0) await t.db.query(`DELETE FROM tidemark.subsidy WHERE id = 'test:r${n / 15}'`);
    }
  })().finally(() => (isDone = true));
  while (!isDone) {
    const { subsidies } = await t.query(
      "{ subsidies(filter: { statuses: [OPEN] }) { totalCount nodes { status removal { reason } } } }",
    );
    expect(subsidies.nodes).toEqual(Array(subsidies.totalCount).fill({ status: "OPEN", removal: null }));
  }
  await writing;
});

test.each(['fields: ["issuer"]', "forgetId: true"])(
  "an erasure with %s leaves the index and the suggestions",
  async (how) => {
    const t = await startTidemark();
    await t.import([...many(600), call("ada", { issuer: "Quillfeather" })]);
    await t.import([call("ada", { issuer: "Quillfeather Ltd" })]);
    const held = async () => {
      const [{ count }] = await t.sql("SELECT count(*) FROM tidemark.search_block WHERE terms LIKE '%quillfeather%'");
      return [count, (await search(t, "quillfeather")).totalCount, (await search(t, "quilfeather")).suggestion];
    };
    expect(await held()).toEqual([1, 1, "quillfeather"]);
    await t.admin.query(`mutation { eraseRecord(id: "test:ada", reason: "asked", ${how}) { id } }`);
    expect(await held()).toEqual([0, 0, null]);
    await indexAll(t);
    expect([await held(), (await search(t, "call")).totalCount]).toEqual([
      [0, 0, null],
      how.includes("fields") ? 601 : 600,
    ]);
    const lists = await t.sql(
      "SELECT record_ids FROM tidemark.search_segment UNION SELECT record_ids FROM tidemark.search_queue",
    );
    expect(JSON.stringify(lists).includes("test:ada")).toBe(how.includes("fields"));
  },
);

test("a queue of several segments is searched before any is stored", async () => {
  const t = await startTidemark();
  vi.spyOn(t.db.background, "transaction").mockResolvedValue(false);
  await t.db.query(`INSERT INTO tidemark.subsidy (id, titles, descriptions)
    SELECT 'test:' || n, jsonb_build_object('en', 'Otter ' || n), jsonb_build_object('en', repeat('.', 70000))
    FROM generate_series(1, 520) n`);
  const totals = await Promise.all(["otter", "otter 1", "99"].map((q) => search(t, q)));
  expect([await stored(t), ...totals.map(({ totalCount }) => totalCount)]).toEqual([null, 520, 1, 1]);
});

test("a node that holds a segment still searches once that is deleted and its records are queued", async () => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  await t.import(many(600));
  const before = await search(t, "otter");
  vi.spyOn(t.db.background, "transaction").mockResolvedValue(false);
  await t.sql("CALL tidemark.reindex('subsidy')");
  expect([await search(t, "otter"), await stored(t)]).toEqual([before, null]);
});

test("an import that is indexed while it is written finds each record as its last entry left it", async () => {
  const t = await startTidemark();
  await t.import([call("soon", { application_window: { closes_at: "2001-01-02T00:00:00Z" } })], {
    observedAt: "2001-01-01T00:00:00.000Z",
  });
  // The first of these has the clock settle a record, and the second does not.
  for (const round of [1, 2]) {
    await t.import([call("soon", { issuer: `Round${round}` }), ...many(2_500, round), call("last")]);
    expect(await t.sql("TABLE tidemark.search_queue")).toEqual([]);
    const [{ count }] = await t.sql("SELECT count(*) FROM tidemark.subsidy WHERE descriptions ->> 'en' ~ 'walrus'");
    expect([(await search(t, "walrus")).totalCount, (await search(t, `round${round}`)).totalCount]).toEqual([count, 1]);
  }
  const [{ count }] = await t.sql(
    "SELECT count(*) FROM tidemark.search_segment WHERE cardinality(versions) BETWEEN 2000 AND 2499",
  );
  expect(count).toBe(1);
});
