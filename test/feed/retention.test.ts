import { expect, test } from "vitest";
import { pruneEvents } from "../../src/feed/publish/prune.ts";
import { tick } from "../../src/ingest/clock.ts";
import { call, startTidemark } from "../support/tidemark.ts";

const SYNC = `query ($after: String, $since: DateTime) { sync(subject: "subsidy", after: $after, updatedSince: $since) {
  nodes { ... on Version { subjectId version } } digest syncedUntil pageInfo { endCursor } } }`;
const CHANGES = "query ($after: String, $since: DateTime) { changes(after: $after, since: $since) { nodes { seq } } }";

test("pruning refuses old cursors and dates, and takes nothing from versions or a full sync", async () => {
  const t = await startTidemark();
  await t.import([call("a"), call("b")]);
  const old = { feed: await t.latestCursor(), sync: (await t.query(SYNC)).sync };
  await t.import([call("a", { issuer: "x" })]);
  const current = { feed: await t.latestCursor(), sync: (await t.query(SYNC)).sync };
  expect(await tick(t.db)).toMatchObject({ pruned: 0 });
  expect((await t.cli("tick", "--json")).stdout).toContain('"pruned":0');
  expect(await pruneEvents(t.db, 0)).toBe(3);
  expect((await t.query(SYNC)).sync).toEqual(current.sync);
  await t.import([call("c")]);

  for (const [query, variables] of [
    [CHANGES, { after: old.feed }],
    [CHANGES, { since: "2020-01-01" }],
    [SYNC, { after: old.sync.pageInfo.endCursor }],
    [SYNC, { since: old.sync.syncedUntil }],
  ] as const) {
    expect(await t.failure(query, variables)).toMatchObject({ code: "RESYNC_REQUIRED" });
  }
  for (const variables of [{}, { after: current.feed }, { since: current.sync.syncedUntil }]) {
    expect((await t.query(CHANGES, variables)).changes.nodes).toEqual([{ seq: 4 }]);
  }
  for (const variables of [{ after: current.sync.pageInfo.endCursor }, { since: current.sync.syncedUntil }]) {
    expect((await t.query(SYNC, variables)).sync.nodes).toEqual([{ subjectId: "test:c", version: 1 }]);
  }
  expect(await t.query(`{ subsidy(id: "test:a") { diff(from: 1, to: 2) { field } } }`)).toEqual({
    subsidy: { diff: [{ field: "issuer" }] },
  });
});

test("TIDEMARK_RETENTION sets how long events are kept", async () => {
  const t = await startTidemark({ env: { TIDEMARK_RETENTION: "0" } });
  await t.import([call("a")]);
  expect(JSON.parse((await t.cli("tick", "--json")).stdout)).toMatchObject({ pruned: 1 });
});
