import DataLoader from "dataloader";
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { Run } from "../../src/execution/run.ts";
import { VersionStore } from "../../src/history/version-store.ts";
import { EncodedJson, EncodedList, JsonText, jsonBytesOf } from "../../src/records/json-text.ts";
import { perRequest } from "../../src/server/resolvers.ts";
import { track } from "../../src/tracking/track.ts";
import { keyOn } from "../access/callers.ts";
import { call, eventually, openTidemark, startTidemark, type Tidemark } from "../support/tidemark.ts";

let t: Tidemark;
let uncached: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
  uncached = await openTidemark({ env: { ...t.env, TIDEMARK_CACHE_MB: "0" } });
});
afterAll(async () => {
  await uncached.close();
  await t.close();
});

const CONTENT = "id title(language: $language) issuer @skip(if: $brief)";
const PAGES = [
  `changes(first: $n) { nodes { seq cursor changes { after } summary { title { en } } snapshot { ... on SubsidyVersion { ${CONTENT} } } } }`,
  `changes(first: $n) { items: nodes { seq cursor changes { after } summary @skip(if: $brief) { issuer } } pageInfo { startCursor endCursor } }`,
  `changes(last: $n) { nodes { seq } edges { cursor node { type } } }`,
  `changes(last: $n) { edges { __typename at: cursor node { seq summary @skip(if: $brief) { issuer } } cursor cursor } }`,
  `changes(last: $n) { edges { cursor @skip(if: $brief) node { seq } } }`,
  `changes(last: $n) { edges { node { seq } node { type } } }`,
  `subsidies(first: $n) { rows: edges @skip(if: $brief) { item: node { ${CONTENT} } cursor __typename } pageInfo { endCursor } }`,
  `sync(subject: "subsidy", first: $n, updatedSince: "2000-01-01") { edges { cursor node { __typename ... on Version { document } } } }`,
  `changes(last: $n, filter: { regions: ["north"] }) { nodes { seq summary { issuer } } }`,
  `subsidies(first: $n) { nodes { version ${CONTENT} } pageInfo { endCursor } }`,
  `subsidy(id: "test:a") { version provenance { contentHash } ${CONTENT} } changes(first: $n) { latestSeq }`,
  `subsidy(id: "test:c") { removal { reason } ${CONTENT} } other: subsidy(id: "test:b") { ${CONTENT} versions(first: $n) { totalCount } }`,
  `subsidies(first: $n) { nodes { id source { lastImportAt enabled lastError } } }`,
  `subsidies(first: $n) { nodes { id source { recordCount } } }`,
  `subsidies(first: $n) { ... on SubsidyConnection { edges { ... @include(if: $brief) { node { issuer } } node { id } } } }`,
  `subsidies(first: $n) { nodes { versions(first: 2) { totalCount edges { cursor node { version validTo changes { field } } } } } }`,
  `changes(first: $n) { nodes { snapshot { validTo } } }`,
  `changes(first: $n) { nodes { record { version removal { reason } ... on Subsidy { provenance { contentHash } ${CONTENT} } } } }`,
  `nodes(ids: ["version/1/test:b", "version/1/test:c"]) { ... on Version { record { version } } } changes(first: $n) { latestSeq }`,
  `notices(first: $n) { nodes { id related { noticeId kind notice { version issuer } } } }`,
  `nodes(ids: ["test:a", "none", "version/1/test:b", "change/2"]) { id ... on Version { validTo } ... on Subsidy { issuer } ... on Change { type } }
   changes(first: $n) { latestSeq }`,
  `sync(subject: "subsidy", first: $n) { nodes { ... on SubsidyVersion { ${CONTENT} document } } pageInfo { endCursor } }`,
  `sync(subject: "subsidy", first: $n, filter: { regions: ["north"] }, updatedSince: "2000-01-01") {
    nodes { __typename ... on Version { validTo version } ... on Tombstone { reason } } }`,
];

test("pages and records made of cached items equal those made afresh, through every change", async () => {
  async function compare() {
    for (const page of PAGES) {
      // The last field only makes use of every variable.
      const query = `query ($n: Int, $language: String, $brief: Boolean!) {
        page: ${page} subsidy(id: "none") { ${CONTENT} } }`;
      for (const variables of [
        { n: 3, language: "en", brief: false },
        { n: 50, language: "nl", brief: false },
        { n: 50, language: "en", brief: true },
        { n: 50, language: "en", brief: false },
      ]) {
        expect(await t.admin.query(query, variables)).toEqual(await uncached.admin.query(query, variables));
        expect(await t.query(query, variables)).toEqual(await uncached.query(query, variables));
      }
    }
  }
  const listed = (issuer: string, region: string, keys = "abcdef") =>
    t.import(
      [...keys].map((key) =>
        call(key, { titles: { en: `"E" ${key}`, nl: `N\u2028🌊 ${key}` }, issuer, regions: [region] }),
      ),
    );
  const linked = (source: string, fields: object) => t.import([call("n", fields)], { source, subject: "notice" });
  await linked("tenders", { notice_type: "tender", related_ids: ["later:n"] });
  for (const change of [
    () => listed("first", "north"),
    () => linked("later", { notice_type: "correction" }),
    () => linked("later", { notice_type: "award", issuer: "second" }),
    () => t.admin.query(`mutation { setSourceEnabled(id: "later", enabled: false) { id } }`),
    () => listed("second", "south", "bd"),
    () => t.sql(`UPDATE tidemark.subsidy SET provenance = '{"content_hash": "x"}' WHERE id = 'test:a'`),
    () => t.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:c'"),
    () => t.admin.query(`mutation { setSourceEnabled(id: "test", enabled: false) { id } }`),
    () => t.admin.query(`mutation { setSourceEnabled(id: "test", enabled: true) { id } }`),
  ]) {
    await change();
    await compare();
  }
});

test.each(["nodes { ... on Version { document } }", "edges { cursor node { ... on Version { version document } } }"])(
  "a page of %s that was served before loads no document, over a socket either",
  async (items) => {
    await t.import([call("a")], { source: "again" });
    const query = `{ sync(subject: "subsidy") { ${items} } }`;
    const loads = vi.spyOn(VersionStore.prototype, "getMany");
    const first = await t.query(query);
    expect(loads).toHaveBeenCalled();
    loads.mockClear();
    const socket = t.overSocket(query);
    await eventually(() => expect(socket.results).toEqual([{ data: first }]));
    expect(loads).not.toHaveBeenCalled();
    loads.mockRestore();
  },
);

test.each(["text/event-stream", "multipart/mixed"])("a cached record is text in %s too", async (accept) => {
  await t.import([call("é", { issuer: "’🌊" })], { source: "streamed" });
  const body = JSON.stringify({ query: `{ subsidy(id: "streamed:é") { issuer } }` });
  for (const _time of ["first", "second"]) {
    const response = await fetch(t.url, {
      method: "POST",
      body,
      headers: { accept, "content-type": "application/json" },
    });
    expect(await response.text()).toContain('{"data":{"subsidy":{"issuer":"’🌊"}}}');
  }
});

test("JSON texts are copied as they are, and parsed for any other serialiser", () => {
  const lists = [[], ["é🌊"], [1, { "€": null }]].map((items) => new EncodedJson(jsonBytesOf(items)));
  const value = { a: new JsonText('{"ñ": 1.0}'), b: ["$&’", new JsonText("[2]")], lists };
  const rest = '"b":["$&’",[2]],"lists":[[],["é🌊"],[1,{"€":null}]]}';
  expect(Buffer.from(jsonBytesOf(value), "latin1").toString()).toBe(`{"a":{"ñ": 1.0},${rest}`);
  expect(JSON.stringify(value)).toBe(`{"a":{"ñ":1},${rest}`);
});

test.each([[[]], [["é"]], [[",", null, { a: [1] }]]])("a list of the encoded items %j is their array", (items) => {
  const list = new EncodedList(items.map((item) => new EncodedJson(jsonBytesOf(item))));
  const expected = JSON.stringify([items, items]);
  expect(Buffer.from(jsonBytesOf([list, list]), "latin1").toString()).toBe(expected);
  expect(JSON.stringify([list, list])).toBe(expected);
});

const CARD = "fragment Card on Subsidy { id title source { id } versions(first: 3) { nodes { version validTo } } }";

test.each([
  `{ subsidies(first: 5) { ...List } } fragment List on SubsidyConnection { edges { cursor node { ...Card } } } ${CARD}`,
  `{ node(id: "front:a") { ...Card } } ${CARD}`,
  "{ changes(last: 5) { nodes { seq snapshot { document } } } }",
  `{ changes(last: 5) { nodes { seq record { ...Card } } } } ${CARD}`,
])("a frontend's query is served from the cache, also beside a private table: %s", async (query) => {
  await t.sql("CREATE TABLE IF NOT EXISTS secrets (id serial PRIMARY KEY)");
  await track(t.db, [{ table: "secrets" }]);
  await t.import([call("a"), call("b")], { source: "front" });
  await t.sql("INSERT INTO secrets DEFAULT VALUES");
  const first = await t.query(query);
  const executed = vi.spyOn(Run.prototype, "select");
  onTestFinished(() => executed.mockRestore());
  expect(await t.query(query)).toEqual(first);
  expect(executed).not.toHaveBeenCalled();
  expect(await uncached.query(query)).toEqual(first);
  expect(executed).toHaveBeenCalled();
});

test("a cached item counts its versions towards the quota, as it did when it was made", async () => {
  for (const issuer of ["first", "second"]) await t.import([call("a", { issuer })], { source: "counted" });
  const caller = await keyOn(t, { quota: 100 });
  const remaining = async () => (await caller.query("{ viewer { quotaRemaining } }")).viewer.quotaRemaining;
  for (const left of [96, 92]) {
    await caller.query(
      `{ subsidy(id: "counted:a") { versions { nodes { version } } atVersion(version: 1) { version } } }`,
    );
    expect(await remaining()).toBe(left);
  }
});

test("subscribers share each event's JSON, and a later one finds it in the same cache", async () => {
  const after = await t.latestCursor();
  const subscribe = () => t.subscribe("seq snapshot { document }", { after });
  const early = await Promise.all([subscribe(), subscribe(), subscribe()]);
  await eventually(() => expect(t.server.node.readStates.watcherCount).toBe(3));
  const executed = vi.spyOn(Run.prototype, "select");
  onTestFinished(() => executed.mockRestore());
  await t.import([call("a"), call("b")], { source: "shared" });
  const all = [...early, await subscribe()];
  await eventually(() => expect(all.map(({ events }) => events.length)).toEqual([2, 2, 2, 2]));
  expect(executed).toHaveBeenCalledTimes(2);
  await Promise.all(all.map(({ close }) => close()));
});

test("the items of a page share their loaders, and later pages the sources", async () => {
  const batches: number[] = [];
  const lengthsOf = perRequest(
    () =>
      new DataLoader(async (ids: readonly string[]) => {
        batches.push(ids.length);
        return ids.map(({ length }) => length);
      }),
  );
  const own = await startTidemark({
    extend: (builder, { Subsidy }) =>
      builder.objectField(Subsidy, "idLength", (t) =>
        t.int({ cache: "parent", parts: [], resolve: ({ id }, _, context) => lengthsOf(context).load(id) }),
      ),
  });
  await own.import(Array.from({ length: 20 }, (_, index) => call(`c${index}`)));
  await own.query("{ subsidies { nodes { idLength } } }");
  expect(batches).toEqual([20]);

  const sent = vi.spyOn(pg.Client.prototype, "query");
  onTestFinished(() => sent.mockRestore());
  const sourceReads = () => sent.mock.calls.filter(([{ text }]: any) => text?.includes(`"tidemark"."source"`)).length;
  for (const field of ["id", "subject", "enabled"]) await own.query(`{ subsidies { nodes { source { ${field} } } } }`);
  expect(sourceReads()).toBe(1);
});

test("a full cache goes on serving what is read often, while a crawl passes through it", async () => {
  const own = await startTidemark({ env: { TIDEMARK_CACHE_MB: "4" } });
  const text = (index: number) => ({ descriptions: { en: `${index} ${"word ".repeat(800)}` } });
  await own.import(Array.from({ length: 2_000 }, (_, index) => call(`c${index}`, text(index))));
  async function crawl(query: string) {
    for (let after = null, pages = 0; pages < 20; pages++) {
      const { changes } = await own.query(
        `query ($after: String) { changes(after: $after) { nodes { ${query} } pageInfo { endCursor } } }`,
        { after },
      );
      after = changes.pageInfo.endCursor;
    }
  }
  await crawl("snapshot { document }");
  const executed = vi.spyOn(Run.prototype, "select");
  onTestFinished(() => executed.mockRestore());
  async function isCached() {
    executed.mockClear();
    await own.query("{ changes(first: 5) { nodes { seq } } }");
    return !executed.mock.calls.length;
  }
  // One miss in 32 is stored: first the page's keys, then its results.
  const reads = [];
  for (let read = 0; read < 68; read++) reads.push(await isCached());
  expect(reads.slice(66)).toEqual([true, true]);
  // Twice the cache.
  await crawl("seq snapshot { document }");
  expect(await isCached()).toBe(true);
});
