import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { argumentsHash, encodeCursor, matchCursor } from "../../src/paging/cursor.ts";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";

const SYNC = `query ($subject: String! = "subsidy", $filter: RecordFilter, $updatedSince: DateTime, $first: Int, $after: String) {
  sync(subject: $subject, filter: $filter, updatedSince: $updatedSince, first: $first, after: $after) {
    nodes { ... on Version { subjectId version contentHash } ... on Tombstone { subjectId version reason currentStatus canonicalId } }
    totalCount syncedUntil digest pageInfo { hasNextPage endCursor } } }`;

async function page(t: Tidemark, variables: object = {}) {
  const { sync } = await t.query(SYNC, variables);
  const brief = sync.nodes.map((entry) =>
    [entry.subjectId.slice(5), entry.version, entry.reason, entry.currentStatus].filter(Boolean).join(" "),
  );
  return { ...sync, brief, after: sync.pageInfo.endCursor };
}
const calls = (keys: string, fields = {}) => [...keys].map((key) => call(key, fields));

test("a first pass is the catalogue at its first page, whatever is written meanwhile", async () => {
  const t = await startTidemark();
  await t.import(calls("abcde"));
  await t.import(calls("a", { issuer: "x" }));
  const first = await page(t, { first: 2 });
  expect(first).toMatchObject({ brief: ["b 1", "c 1"], totalCount: 5, syncedUntil: null });
  await t.import(calls("bdf", { issuer: "y" }));
  await t.sql("DELETE FROM tidemark.subsidy WHERE id IN ('test:c', 'test:e')");
  const rest = await page(t, { after: first.after });
  expect(rest).toMatchObject({ brief: ["d 1", "e 1", "a 2"], totalCount: null, digest: first.digest });
  expect(await page(t, { after: first.after })).toEqual(rest);
  const next = await page(t, { after: rest.after });
  expect(next.brief.toSorted()).toEqual(["b 2", "c 2 DELETED", "d 2", "e 2 DELETED", "f 1"]);
  expect(next).toMatchObject({ totalCount: 5, digest: (await page(t)).digest });
});

test("a later pass has a tombstone only for what matched since its start", async () => {
  const t = await startTidemark();
  const filter = { statuses: ["OPEN"] };
  await t.import([...calls("abc"), ...calls("xyz", { status: "closed" })]);
  const start = await page(t, { filter });
  expect(start.brief).toEqual(["a 1", "b 1", "c 1"]);
  expect((await page(t)).totalCount).toBe(6);
  await t.import([
    call("a", { status: "cancelled" }),
    call("x"),
    call("y", { status: "closed", issuer: "never open" }),
  ]);
  await t.import(calls("x", { status: "closed" }));
  await t.admin.query(
    `mutation { b: removeRecord(id: "test:b", duplicateOf: "test:c") { reason } z: removeRecord(id: "test:z") { reason } }`,
  );
  const later = await page(t, { filter, after: start.after });
  expect(later.brief).toEqual(["a 2 LEFT_FILTER CANCELLED", "x 3 LEFT_FILTER CLOSED", "b 2 DUPLICATE"]);
  expect(later.nodes[2].canonicalId).toBe("test:c");
  await t.import(calls("a", { status: "closed" }));
  expect((await page(t, { filter, after: later.after })).brief).toEqual([]);
});

test("the last record of a page may leave the filter before the next page", async () => {
  const t = await startTidemark();
  const filter = { regions: ["north"] };
  await t.import(calls("abcd", filter));
  const { after } = await page(t, { filter, first: 2 });
  await t.import(calls("b"));
  expect((await page(t, { filter, after })).brief).toEqual(["c 1", "d 1"]);
});

test("a pass starts from syncedUntil or a feed cursor, with no margin", async () => {
  const t = await startTidemark();
  const empty = await page(t);
  await t.import(calls("a"), { observedAt: "2020-01-01T00:00:00.000Z" });
  const one = await page(t, { updatedSince: empty.syncedUntil });
  const after = await t.latestCursor();
  expect(await page(t, { updatedSince: one.syncedUntil })).toMatchObject({ brief: [], syncedUntil: one.syncedUntil });
  await t.import(calls("b"), { observedAt: "2020-01-02T00:00:00.000Z" });
  expect((await page(t, { updatedSince: one.syncedUntil })).brief).toEqual(["b 1"]);
  expect((await page(t, { after })).brief).toEqual(["b 1"]);
  const published = new Date(Date.parse(one.syncedUntil) - 1).toISOString();
  expect((await page(t, { updatedSince: published })).brief).toEqual(["a 1", "b 1"]);
});

test("syncedUntil misses nothing when the database's clock goes back", async () => {
  const t = await startTidemark();
  await t.sql(
    "SET LOCAL tidemark.publishing = on; UPDATE tidemark.feed_state SET head_published_at = now() + interval '1 hour'",
  );
  let { syncedUntil } = await page(t);
  for (const key of "ab") {
    await t.import(calls(key));
    const pass = await page(t, { updatedSince: syncedUntil });
    expect([pass.brief, Date.parse(pass.syncedUntil) - Date.parse(syncedUntil)]).toEqual([[`${key} 1`], 1]);
    syncedUntil = pass.syncedUntil;
  }
});

test("a cursor holds only with the arguments that made it", async () => {
  const t = await startTidemark();
  await t.import(calls("ab"));
  const filter = { statuses: ["OPEN", "CLOSED"] };
  const { after } = await page(t, { filter });
  expect((await page(t, { after, filter: { regions: [], statuses: ["CLOSED", "OPEN"] } })).brief).toEqual([]);
  for (const [variables, code] of [
    [{ after }, "INVALID_CURSOR"],
    [{ after, filter, subject: "notice" }, "INVALID_CURSOR"],
    [{ after, filter, updatedSince: "2020-01-01" }, "INVALID_CURSOR"],
    [{ after: "nonsense" }, "INVALID_CURSOR"],
    [{ updatedSince: "2999-01-01" }, "INVALID_PARAMETER"],
    [{ updatedSince: "yesterday" }, "INVALID_PARAMETER"],
    [{ subject: "subsidies" }, "INVALID_PARAMETER"],
    [{ filter: { sources: ["typo"] } }, "INVALID_PARAMETER"],
  ] as const) {
    expect(await t.failure(SYNC, variables)).toMatchObject({ code });
  }
});

test("the digest hashes a line for each record, in byte order of id", async () => {
  const t = await startTidemark();
  expect((await page(t)).digest).toBe(createHash("sha256").digest("hex"));
  const keys = ["Z", "a", "é", "\uff5e", "🌊"];
  await t.import(keys.toReversed().map((key) => call(key)));
  const { nodes, digest } = await page(t);
  const lines = keys.map(
    (key) => `test:${key}\t${nodes.find(({ subjectId }) => subjectId === `test:${key}`).contentHash}\n`,
  );
  expect(digest).toBe(createHash("sha256").update(lines.join("")).digest("hex"));
});

test("very large documents end a page early", async () => {
  const t = await startTidemark();
  await t.import(calls("abcdefghijklmnopqrst", { provenance: { fields: "x".repeat(950_000) } }));
  const first = await page(t);
  expect(first.pageInfo.hasNextPage).toBe(true);
  expect([...first.brief, ...(await page(t, { after: first.after })).brief]).toHaveLength(20);
});

test("catalogueAsOf is the filtered catalogue as it was known, in id order", async () => {
  const t = await startTidemark();
  const listed = (year: number, documents: object[]) =>
    t.import(documents, { observedAt: `${year}-01-01T00:00:00.000Z`, complete: true });
  await listed(2020, calls("cab", { funding: { amount_max: 10 } }));
  await listed(2021, [call("a", { funding: { amount_max: 5 } }), ...calls("cd", { funding: { amount_max: 10 } })]);
  const query = `query ($at: DateTime!, $filter: RecordFilter, $after: String, $first: Int) {
    catalogueAsOf(subject: "subsidy", at: $at, filter: $filter, after: $after, first: $first) {
      totalCount nodes { subjectId version } pageInfo { endCursor hasNextPage } } }`;
  const known = async (variables: object) =>
    (await t.query(query, variables)).catalogueAsOf.nodes
      .map(({ subjectId, version }) => `${subjectId.slice(5)}${version}`)
      .join(" ");
  expect(await known({ at: "2019-12-31" })).toBe("");
  expect(await known({ at: "2020-12-31" })).toBe("a1 b1 c1");
  expect(await known({ at: "2021-01-01" })).toBe("a2 c1 d1");
  expect(await known({ at: "2021-01-01", filter: { amountAtLeast: 10 } })).toBe("c1 d1");
  const { totalCount, pageInfo } = (await t.query(query, { at: "2020-12-31", first: 1 })).catalogueAsOf;
  expect([totalCount, pageInfo.hasNextPage]).toEqual([3, true]);
  expect(await known({ at: "2020-12-31", after: pageInfo.endCursor })).toBe("b1 c1");
  expect(await t.failure(query, { at: "2021-01-01", after: pageInfo.endCursor })).toMatchObject({
    code: "INVALID_CURSOR",
  });
  expect(await t.failure(query, { at: "2999-01-01" })).toMatchObject({ code: "INVALID_PARAMETER" });
});

test("a copy that was made before regions matched their parts is told to start again", async () => {
  const t = await startTidemark();
  await t.import([call("a", { regions: ["FR108"] }), call("b", { regions: ["flanders"] })]);
  async function resumeEarlier(filter: object) {
    const [seq, nonce] = matchCursor((await page(t, { filter })).after, /^s\.\w+\.(\d+)\.(\w+)$/)!;
    return { filter, after: encodeCursor("s", argumentsHash("subsidy", filter, null), seq!, nonce!) };
  }
  expect(await t.failure(SYNC, await resumeEarlier({ regions: ["FR1"] }))).toMatchObject({ code: "RESYNC_REQUIRED" });
  expect((await page(t, await resumeEarlier({ regions: ["flanders"] }))).brief).toEqual([]);
  const { brief, after } = await page(t, { filter: { regions: ["FR1"] } });
  expect([brief, (await page(t, { filter: { regions: ["FR1"] }, after })).brief]).toEqual([["a 1"], []]);
});
