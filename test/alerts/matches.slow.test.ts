import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { followMatches } from "../../src/client/index.ts";
import { keyOn } from "../access/callers.ts";
import { openEvents } from "../http/clients.ts";
import { eventually, openTidemark, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { brief, FOLLOW, pageQuery, SAVE, save, titled } from "./searches.ts";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
});
afterAll(() => t.close());

const write = (id: string, title: string) => t.import([titled("r", title)], { source: id });

test("quick successive changes are each judged on their own version", async () => {
  await write("before", "quince");
  const search = await save(t, { q: "quince" });
  await write("quick", "pear");
  for (const title of ["quince", "quinces", "pear", "quince"]) {
    await t.db.query("UPDATE tidemark.subsidy SET titles = $1 WHERE id = 'quick:r'", [{ en: title }]);
  }
  await t.sql("DELETE FROM tidemark.subsidy WHERE id IN ('quick:r')");
  await t.import([titled("r", "quince")], { source: "tender", subject: "notice" });
  const matches = await search.all("kind byTime change { version snapshot { ... on SubsidyVersion { title } } }");
  expect(matches.map(({ kind, byTime, change }) => [kind, byTime, change.version, change.snapshot.title])).toEqual([
    ["ENTERED", false, 2, "quince"],
    ["CHANGED", false, 3, "quinces"],
    ["LEFT", false, 4, "pear"],
    ["ENTERED", false, 5, "quince"],
    ["LEFT", false, 6, "quince"],
  ]);
});

test("matches are paged both ways and counted, and a cursor is bound to its search", async () => {
  const [search, other] = [await save(t, { q: "plum" }), await save(t, { q: "plum" })];
  expect((await search.page()).pageInfo).toMatchObject({ hasNextPage: false, endCursor: search.start });
  for (const id of ["p1", "p2", "p3"]) await write(id, "plum");
  await write("p1", "fig");
  const two = await search.page({ first: 2, after: search.start });
  expect([two.nodes.map(brief), two.pageInfo.hasNextPage]).toEqual([["ENTERED p1:r", "ENTERED p2:r"], true]);
  const last = await search.page({ last: 3 });
  expect(last.nodes.map(brief)).toEqual(["ENTERED p2:r", "ENTERED p3:r", "LEFT p1:r"]);
  expect(last.pageInfo).toMatchObject({ hasPreviousPage: true, hasNextPage: false });
  const first = await search.page({ last: 3, before: last.pageInfo.startCursor });
  expect([first.nodes.map(brief), first.pageInfo.hasPreviousPage]).toEqual([["ENTERED p1:r"], false]);
  const { savedSearch } = await t.query(
    `query ($id: ID!, $after: String) { savedSearch(id: $id) { latestCursor all: matchCount
      since: matchCount(after: $after) entered: matchCount(after: $after, kinds: [ENTERED]) } }`,
    { id: search.id, after: two.pageInfo.endCursor },
  );
  expect(savedSearch).toEqual({ latestCursor: last.pageInfo.endCursor, all: 4, since: 2, entered: 1 });
  const mark = `mutation ($id: ID!, $cursor: String!) { markSavedSearchSeen(id: $id, cursor: $cursor) { seenCursor unseenCount } }`;
  for (const cursor of [two.pageInfo.endCursor, search.start]) {
    const { markSavedSearchSeen } = await t.query(mark, { id: search.id, cursor });
    expect(markSavedSearchSeen).toEqual({ seenCursor: two.pageInfo.endCursor, unseenCount: 2 });
  }
  for (const after of [other.start, await t.latestCursor(), "x"]) {
    expect((await t.failure(pageQuery(), { id: search.id, after })).code).toBe("INVALID_CURSOR");
    const refused = t.overSocket(FOLLOW, { id: search.id, after });
    await eventually(() => expect(refused.errors[0]?.extensions.code).toBe("INVALID_CURSOR"));
    await refused.close();
  }
});

test("a socket gets the backlog and then live matches, until the search is deleted", async () => {
  const search = await save(t, { q: "cherry" });
  await write("c1", "cherry");
  const socket = t.overSocket(FOLLOW, { id: search.id, after: search.start });
  onTestFinished(socket.close);
  await eventually(() => expect(socket.results).toHaveLength(1));
  await write("c1", "fig");
  await eventually(() =>
    expect(socket.results.map(({ data }) => brief(data.matches))).toEqual(["ENTERED c1:r", "LEFT c1:r"]),
  );
  await t.query(`mutation { deleteSavedSearch(id: "${search.id}") }`);
  await eventually(() => expect(socket.errors[0]?.message).toContain("no such saved search"));
  expect(await t.db.prisma.match.count({ where: { searchId: search.id } })).toBe(0);
});

test("an event stream starts now, and resumes from Last-Event-ID", async () => {
  const { id } = await save(t, { q: "melon" });
  await write("m0", "melon");
  const stream = await openEvents(t.url, FOLLOW, {}, { id });
  await write("m1", "melon");
  await write("m2", "melon");
  const results = await stream.first(2);
  expect(results.map(({ data }) => brief(data.matches))).toEqual(["ENTERED m1:r", "ENTERED m2:r"]);
  for (const [index, from] of [stream.blocks()[0].id, results[0].id].entries()) {
    const again = await openEvents(t.url, FOLLOW, { "last-event-id": from }, { id });
    expect(await again.first(2 - index)).toEqual(results.slice(index));
  }
});

test("the client follows matches on a plan without the feed, and goes on from its store", async () => {
  const owner = await keyOn(t, "free");
  const { id } = await save(owner, { q: "lemon" });
  let cursor: string | undefined;
  const store = { loadCursor: () => cursor, saveCursor: (next: string) => (cursor = next) };
  const follow = (savedSearch = id) => followMatches({ url: t.url, key: owner.key, savedSearch, store });
  await expect(follow("0".repeat(16)).next()).rejects.toThrow("no saved search");
  const matches = follow();
  const first = matches.next();
  await eventually(() => expect(cursor).toBeDefined());
  for (const source of ["l1", "l2"]) await write(source, "lemon");
  expect([(await first).value, (await matches.next()).value].map(brief)).toEqual(["ENTERED l1:r", "ENTERED l2:r"]);
  await matches.return();
  const resumed = follow();
  expect((await resumed.next()).value).toMatchObject({ kind: "ENTERED", change: { subjectId: "l2:r" } });
  await resumed.return();
});

test("each match served counts towards the quota, and counting them does not", async () => {
  const owner = await keyOn(t, { quota: 3n });
  const search = await save(owner, { q: "olive" });
  for (const source of ["o1", "o2", "o3", "o4"]) await write(source, "olive");
  const after = (await search.page({ first: 2 })).pageInfo.endCursor;
  const socket = owner.overSocket(FOLLOW, { id: search.id, after });
  onTestFinished(socket.close);
  await eventually(() => expect(socket.errors[0]?.extensions.code).toBe("QUOTA_EXCEEDED"));
  expect(socket.results).toHaveLength(1);
  expect((await owner.failure(pageQuery(), { id: search.id })).code).toBe("QUOTA_EXCEEDED");
  expect((await owner.query("{ viewer { savedSearches { matchCount } } }")).viewer.savedSearches).toEqual([
    { matchCount: 4 },
  ]);
});

test.each([
  [{ name: " " }, "name must be one line"],
  [{ name: "a\nb" }, "name must be one line"],
  [{ subject: "prize" }, "Unknown subject"],
  [{ q: "x".repeat(1001) }, "at most 1000 characters"],
  [{ filter: { closesWithin: "soon" } }, "closesWithin must be a duration"],
  [{ filter: { noticeTypes: ["award"] } }, "Only notices have"],
  [{ filter: { issuers: ["x".repeat(40_000)] } }, "at most 32,000 bytes"],
])("a search that is refused leaves nothing: %#", async (search, message) => {
  const count = () => t.db.prisma.savedSearch.count();
  const before = await count();
  expect(await t.failure(SAVE, search)).toMatchObject({
    code: "INVALID_PARAMETER",
    message: expect.stringContaining(message),
  });
  expect(await count()).toBe(before);
});

test("another node goes on where one stopped, and serves what any node matched", async () => {
  const one = await startTidemark();
  const two = await startTidemark({ env: one.env });
  const search = await save(one, { q: "lime" });
  const socket = two.overSocket(FOLLOW, { id: search.id, after: search.start });
  onTestFinished(socket.close);
  await one.import([titled("a", "lime")]);
  await search.page();
  await one.server.node.alerts.matching.stop();
  const many = Array.from({ length: 1_200 }, (_, n) => titled(`n${n}`, n % 4 ? "fig" : "lime"));
  await one.import(many, { source: "many" });
  await eventually(() => expect(socket.results).toHaveLength(301));
  expect(new Set(socket.results.map(({ data }) => brief(data.matches))).size).toBe(301);
});
