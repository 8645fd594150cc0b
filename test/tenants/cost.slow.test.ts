import { afterAll, beforeAll, expect, test } from "vitest";
import type { Reader } from "../../src/db/sql.ts";
import { feedCursor } from "../../src/feed/position.ts";
import { Follower } from "../../src/feed/read/follower.ts";
import { readFeedPage } from "../../src/feed/read/page.ts";
import { ReadStateTracker } from "../../src/feed/state/tracker.ts";
import { readCatalogueAsOf } from "../../src/sync/catalogue-as-of.ts";
import { readCatalogueDiff } from "../../src/sync/catalogue-diff.ts";
import { digestOf, readSyncPage } from "../../src/sync/page.ts";
import { openPass } from "../../src/sync/pass.ts";
import { loadTables } from "../../src/tables/load.ts";
import { eventually } from "../support/tidemark.ts";
import { DOC, doc, openTenants, subjects, type Tenants } from "./tenants.ts";

const TENANTS = 1_000;
const subject = "public.doc";

let t: Tenants;
beforeAll(async () => {
  t = await openTenants(
    `${DOC}; INSERT INTO doc SELECT n, 'tenant ' || n % ${TENANTS}, 'a', n FROM generate_series(1, 10000) n`,
    [doc],
  );
  await t.sql("ANALYZE");
}, 120_000);
afterAll(() => t.close());

/** Read states whose statements go through `onStatement` first. */
async function watched(onStatement: (text: string, values?: unknown[]) => unknown) {
  const run = async (text: string, values?: unknown[]) => {
    await onStatement(text, values);
    return t.db.query(text, values);
  };
  const readStates = new ReadStateTracker({ query: run, lookup: run, shortLookup: run } as Reader, 50_000_000, t.db);
  readStates.tracked.model = await loadTables(t.db);
  await readStates.fresh();
  return readStates;
}

test("a tenant's feed, sync and past read that tenant's rows alone", async () => {
  let rows = 0;
  const rowsOf = (plan: any): number =>
    (plan["Relation Name"] ? (plan["Actual Rows"] + (plan["Rows Removed by Filter"] ?? 0)) * plan["Actual Loops"] : 0) +
    (plan.Plans ?? []).reduce((sum: number, part: any) => sum + rowsOf(part), 0);
  const { latest: readState } = await watched(async (text, values) => {
    const [explained] = await t.db.query<any>(`EXPLAIN (ANALYZE, FORMAT JSON) ${text}`, values);
    rows += rowsOf(explained["QUERY PLAN"][0].Plan);
  });
  const visibility = { readState, isAdmin: false, claims: { tenant: "tenant 7" } };
  const where = { stars: { gt: 0 } };
  const at = new Date(Date.now() + 1000).toISOString();
  const synced = async (args: object) => {
    const pass = await openPass(visibility, { subject, ...args });
    await digestOf(visibility, pass, {});
    return { keys: (await readSyncPage(visibility, pass, 100)).rows };
  };
  const reads = {
    feed: () => readFeedPage(visibility, {}, false),
    "feed, backwards": () => readFeedPage(visibility, { last: 100 }, true),
    "feed with where": () => readFeedPage(visibility, { filter: { subjects, where } }, false),
    sync: () => synced({}),
    "sync with where, from a cursor": () => synced({ where, after: feedCursor(readState.base) }),
    past: () => readCatalogueAsOf(visibility, { subject, at }),
    difference: () => readCatalogueDiff(visibility, { subject, from: "2020-01-01T00:00:00.000Z" }),
  };
  for (const [name, read] of Object.entries(reads)) {
    rows = 0;
    expect((await read()).keys, name).toHaveLength(10);
    expect(rows, name).toBeLessThan(200);
  }
  rows = 0;
  expect((await readFeedPage({ readState, isAdmin: false }, {}, false)).keys).toEqual([]);
  expect(rows).toBeLessThan(500);
});

test.each([
  ["of as many tenants", (n: number) => ({ isAdmin: false, claims: { tenant: `tenant ${n}` }, where: undefined })],
  ["with as many filters", (n: number) => ({ isAdmin: true, where: { tenantId: { in: [`tenant ${n}`, 'a "b"'] } } })],
])("an event costs a few statements for 1,000 subscribers %s", async (name, callerOf) => {
  let statements = 0;
  const readStates = await watched(() => statements++);
  const got: [number, string][] = [];
  const followers = await Promise.all(
    Array.from({ length: TENANTS }, async (_, n) => {
      const { where, ...caller } = callerOf(n);
      const follower = await Follower.start(
        readStates,
        { readState: readStates.latest, ...caller },
        { filter: { subjects, where } },
        false,
      );
      void (async () => {
        for await (const { recordId } of follower) got.push([n, recordId]);
      })();
      return follower;
    }),
  );
  for (const id of [5, 6, 7]) {
    statements = got.length = 0;
    await t.sql("UPDATE doc SET title = $2 WHERE id = $1", [id, name]);
    const { head } = await readStates.fresh();
    await eventually(() => expect(followers.every(({ position }) => position === head.seq)).toBe(true));
    await eventually(() => expect(got).toEqual([[id, `public.doc:${id}`]]));
    expect(statements).toBeLessThanOrEqual(3);
  }
  for (const follower of followers) follower.close();
});

test("a where that few events match gives short pages, and misses none", async () => {
  await t.sql("UPDATE doc SET title = 'b' WHERE id > 100");
  const query = `query ($filter: ChangeFilter, $after: String) {
    changes(filter: $filter, after: $after) { nodes { version } pageInfo { hasNextPage endCursor } } }`;
  const filter = { subjects, where: { rowId: { in: [1, 10_000] } } };
  expect(
    (await t.admin.feed("subjectId", { filter, first: 10 })).map(({ subjectId }) => subjectId.split(":")[1]).sort(),
  ).toEqual(["1", "10000", "10000"]);
  const { changes } = await t.admin.query(query, { filter: { subjects, where: { stars: { lt: 0 } } } });
  expect(changes).toMatchObject({ nodes: [], pageInfo: { hasNextPage: true } });
});
