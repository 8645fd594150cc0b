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
import { call, eventually } from "../support/tidemark.ts";
import { DOC, doc, openTenants, startTenants, subjects, type Tenants } from "./tenants.ts";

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
async function watched(onStatement: (text: string, values?: unknown[]) => unknown, { db } = t) {
  const run = async (text: string, values?: unknown[]) => {
    await onStatement(text, values);
    return db.query(text, values);
  };
  const readStates = new ReadStateTracker({ query: run, lookup: run, shortLookup: run } as Reader, 50_000_000, db);
  readStates.tracked.model = await loadTables(db);
  await readStates.fresh();
  return readStates;
}

const rowsOf = (plan: any): number =>
  (plan["Relation Name"] ? (plan["Actual Rows"] + (plan["Rows Removed by Filter"] ?? 0)) * plan["Actual Loops"] : 0) +
  (plan.Plans ?? []).reduce((sum: number, part: any) => sum + rowsOf(part), 0);

async function rowsRead({ db }: Tenants, text: string, values?: unknown[]) {
  const [explained] = await db.query<any>(`EXPLAIN (ANALYZE, FORMAT JSON) ${text}`, values);
  return rowsOf(explained["QUERY PLAN"][0].Plan);
}

test("a tenant's feed, sync and past read that tenant's rows alone", async () => {
  let rows = 0;
  const { latest: readState } = await watched(async (text, values) => {
    rows += await rowsRead(t, text, values);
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
    feed: () => readFeedPage(visibility, { filter: { subjects } }, false),
    "feed, backwards": () => readFeedPage(visibility, { filter: { subjects }, last: 100 }, true),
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
});

test("in a long feed, a page of a tenant or a small table reads few of the other events", async () => {
  const long = await startTenants(`${DOC}; CREATE TABLE tag (id int PRIMARY KEY)`, [
    doc,
    { table: "tag", public: true },
  ]);
  for (const statement of [
    "INSERT INTO tag SELECT generate_series(1, 3)",
    `INSERT INTO doc SELECT n, 'tenant ' || n % 10000, 'a', n FROM generate_series(1, 60000) n`,
    "INSERT INTO tag SELECT generate_series(4, 6)",
  ]) {
    await long.sql(statement);
  }
  await long.sql("ANALYZE");
  let rows = 0;
  const { latest: readState } = await watched(async (text, values) => {
    rows += await rowsRead(long, text, values);
  }, long);
  const tags = [1, 2, 3, 4, 5, 6].map((id) => `public.tag:${id}`);
  const idsOf = async (caller: object, args: object) => {
    rows = 0;
    const { keys } = await readFeedPage({ readState, isAdmin: false, ...caller }, args, false);
    return keys.map(({ recordId }) => recordId);
  };
  const tenant = { claims: { tenant: "tenant 7" } };
  const small = { subjects: ["public.tag", "subsidy", "notice"] };
  for (const [caller, args, length] of [
    [tenant, { first: 20 }, 12],
    [tenant, { last: 20 }, 12],
    [{}, { first: 20 }, 6],
    [{ isAdmin: true }, { filter: small, last: 20 }, 6],
  ] as const) {
    const ids = await idsOf(caller, args);
    expect(ids).toHaveLength(length);
    expect(ids.filter((id) => id.startsWith("public.tag")).sort()).toEqual(tags);
    expect(rows).toBeLessThan(2_500);
  }
  const admin = { isAdmin: true };
  expect((await idsOf(admin, { filter: small, first: 2 })).every((id) => tags.slice(0, 3).includes(id))).toBe(true);
  expect((await idsOf(admin, { filter: small, last: 4 })).slice(1).sort()).toEqual(tags.slice(3));

  await long.sql("INSERT INTO tag SELECT generate_series(7, 3000)");
  const seqs = await long.sql(
    "SELECT seq::int FROM tidemark.event WHERE subject = 'public.doc' ORDER BY 1 DESC LIMIT 5",
  );
  const { changes } = await long.admin.query(
    '{ changes(filter: { subjects: ["public.doc"] }, last: 5) { nodes { seq } } }',
  );
  expect(changes.nodes.map(({ seq }: any) => ({ seq: Number(seq) }))).toEqual(seqs.reverse());
}, 120_000);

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

test("a tenant's feed asks the index of tags only once the catalogue has a source, and then gives its events", async () => {
  const own = await startTenants(`${DOC}; INSERT INTO doc SELECT n, 'tenant ' || n FROM generate_series(1, 300) n`);
  async function read() {
    let asksForTags = false;
    const { latest: readState } = await watched((text) => {
      asksForTags ||= text.includes("tags &&");
    }, own);
    const { keys } = await readFeedPage({ readState, isAdmin: false, claims: { tenant: "tenant 7" } }, {}, false);
    return { asksForTags, ids: keys.map(({ recordId }) => recordId) };
  }
  expect(await read()).toEqual({ asksForTags: false, ids: ["public.doc:7"] });
  await own.import([call("otter")]);
  expect(await read()).toEqual({ asksForTags: true, ids: ["public.doc:7", "test:otter"] });
});
