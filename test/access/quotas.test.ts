import { expect, test, vi } from "vitest";
import { setPlan } from "../../src/access/plans.ts";
import { endOfPeriod } from "../../src/access/tally.ts";
import { follow, mirror } from "../../src/client/index.ts";
import { memoryStore } from "../client/memory-store.ts";
import { apiAt, call, eventually, openTidemark, startTidemark } from "../support/tidemark.ts";
import { keyOn, openSocket, send } from "./callers.ts";

const calls = (count: number) => Array.from({ length: count }, (_, index) => call(`${index}`));
/** No test sees this period end. */
const lasting = (quota: number) => ({ quota: BigInt(quota), quotaSeconds: 2 ** 31 - 1 });
const leftOf = async (api) => (await api.query("{ viewer { quotaRemaining } }")).viewer.quotaRemaining;

test("a quota counts each record, version, event and tombstone served, once", async () => {
  const t = await startTidemark();
  await t.import(calls(5));
  const after = (await t.query(`{ sync(subject: "subsidy") { pageInfo { endCursor } } }`)).sync.pageInfo.endCursor;
  await t.admin.query(`mutation { removeRecord(id: "test:4") { version } }`);
  const caller = await keyOn(t, lasting(1000));
  let left = 1000;
  for (const [fields, records] of [
    [`subsidy(id: "test:1") { id }`, 1],
    [`subsidy(id: "test:none") { id } sources { id }`, 0],
    [`nodes(ids: ["test:1", "change/1", "version/1/test:1", "none"]) { id }`, 3],
    ["subsidies { totalCount }", 0],
    ["subsidies { nodes { id } edges { node { id } } }", 4],
    ["subsidies(first: 2) { nodes { versions { nodes { id } } atVersion(version: 1) { id } } }", 6],
    ["changes { nodes { snapshot { validTo } } }", 6],
    [`sync(subject: "subsidy", after: "${after}") { nodes { ... on Tombstone { reason } } }`, 1],
  ] as const) {
    await caller.query(`{ ${fields} }`);
    left -= records;
    expect(await leftOf(caller), fields).toBe(left);
  }
});

test("the last page is served whole; then a refusal says when to retry, and viewer still answers", async () => {
  const t = await startTidemark();
  await t.import(calls(4));
  const caller = await keyOn(t, lasting(5));
  const query = "{ subsidies { nodes { id } } }";
  const replies = await Promise.all(Array.from({ length: 20 }, () => send(t.url, { query }, caller.headers)));
  expect(replies.filter(({ data }) => data)).toHaveLength(2);
  const { status, headers, error } = await send(t.url, { query }, caller.headers);
  expect([status, error.code, headers["retry-after"]]).toEqual([429, "QUOTA_EXCEEDED", `${error.retryAfter}`]);
  expect(error.retryAfter).toBeCloseTo((Date.parse(error.resetsAt) - Date.now()) / 1000, -2);
  const { viewer } = await caller.query("{ viewer { quotaRemaining quotaResetsAt } }");
  expect(viewer).toEqual({ quotaRemaining: 0, quotaResetsAt: error.resetsAt });
  expect((await (await openSocket(t.url, caller.headers)).ask({ query })).error.code).toBe("QUOTA_EXCEEDED");
});

test("nodes share a quota, write it in batches, and save the rest when they stop", async () => {
  const t = await startTidemark();
  const other = await openTidemark({ env: t.env });
  await t.import(calls(1));
  const caller = await keyOn(t, lasting(1000));
  const there = apiAt(other.url, caller.key);
  const statements = vi.spyOn(t.db, "query");
  const startedAt = Date.now();
  for (let sent = 0; sent < 100; sent++) await caller.query(`{ subsidy(id: "test:0") { id } }`);
  await eventually(async () => expect(await leftOf(there)).toBe(900));
  const writes = statements.mock.calls.filter(([text]) => text.includes("INSERT INTO tidemark.usage"));
  expect(writes.length).toBeGreaterThan(0);
  expect(writes.length).toBeLessThanOrEqual((Date.now() - startedAt) / 1000 + 1);
  await there.query(`{ subsidy(id: "test:0") { id } }`);
  await other.close();
  expect(await t.sql("SELECT records FROM tidemark.usage")).toEqual([{ records: 101 }]);
  await eventually(async () => expect(await leftOf(caller)).toBe(899));
});

test("a subscription stops at exactly its quota, while one that shares its events goes on", async () => {
  const t = await startTidemark();
  const [small, large] = [await keyOn(t, lasting(7)), await keyOn(t, lasting(100))];
  const [cut, whole] = [await small.subscribe("seq"), await large.subscribe("seq")];
  await t.import(calls(20));
  await eventually(() => expect([whole.events.length, cut.errors.length]).toEqual([20, 1]));
  expect(cut.events).toEqual(whole.events.slice(0, 7));
  expect(cut.errors[0].extensions).toMatchObject({ code: "QUOTA_EXCEEDED", retryAfter: expect.any(Number) });
  expect(await leftOf(large)).toBe(80);
  await whole.close();
});

test("a follower and a mirror that are cut off wait, resume and lose nothing", async () => {
  const t = await startTidemark();
  await t.import(calls(50));
  const plan = { quota: 10n, quotaSeconds: 1 };
  const waits = new Set<string>();
  const store = memoryStore();
  const onRetry = ({ code }) => waits.add(`mirror ${code}`);
  const { key } = await keyOn(t, plan);
  const mirroring = mirror({ url: t.url, key, subject: "subsidy", pageSize: 10, store, verify: true, onRetry });
  const seqs: number[] = [];
  const onState = (state) => state.error && waits.add(`follow ${state.error.code}`);
  for await (const { seq } of follow({ url: t.url, key: (await keyOn(t, plan)).key, since: "2020-01-01", onState })) {
    if (seqs.push(seq) === 50) break;
  }
  expect(seqs).toEqual(calls(50).map((_, index) => index + 1));
  expect(await mirroring).toMatchObject({ upserted: 50, digest: expect.any(String) });
  expect([...waits].sort()).toEqual(["follow QUOTA_EXCEEDED", "mirror QUOTA_EXCEEDED"]);
});

test("a rate counts HTTP and WebSocket together, for each key apart, and refills", async () => {
  const t = await startTidemark();
  const { headers, plan } = await keyOn(t, { requestsPerMinute: 2 });
  const query = "{ viewer { plan } }";
  const { ask } = await openSocket(t.url, headers);
  expect([(await send(t.url, { query }, headers)).error, (await ask({ query })).error]).toEqual([undefined, undefined]);
  const refused = await send(t.url, { query }, headers);
  expect(refused).toMatchObject({ status: 429, error: { code: "RATE_LIMITED" } });
  expect(refused.headers["retry-after"]).toBe(`${refused.error.retryAfter}`);
  expect(refused.error.retryAfter).toBeLessThanOrEqual(30);
  expect((await ask({ query })).error).toMatchObject({ code: "RATE_LIMITED", retryAfter: expect.any(Number) });
  await (await keyOn(t, plan)).query(query);
  await setPlan(t.db, plan, { requestsPerMinute: 600 });
  await eventually(async () => expect((await ask({ query })).error).toBeUndefined(), 20_000);
});

test("a large query counts as more requests while it is new, valid or not", async () => {
  const t = await startTidemark();
  const small = { query: "{ viewer { plan } }" };
  const wide = { query: `{ ${Array.from({ length: 100 }, (_, n) => `v${n}:viewer{plan features}`).join(" ")} }` };
  const long = { query: `{ nothing } #${"x".repeat(9_000)}` };
  async function statusesOf(...bodies: object[]) {
    const { headers } = await keyOn(t, { requestsPerMinute: 5 });
    const statuses = [];
    for (const body of bodies) statuses.push((await send(t.url, body, headers)).error?.code);
    return statuses;
  }
  expect(await statusesOf(wide, small)).toEqual([undefined, "RATE_LIMITED"]);
  expect(await statusesOf(wide, wide, small)).toEqual([undefined, undefined, undefined]);
  expect((await statusesOf(long, small))[1]).toBe("RATE_LIMITED");
  const { ask } = await openSocket(t.url, (await keyOn(t, { requestsPerMinute: 5 })).headers);
  await ask(long);
  const { error } = await ask(small);
  expect(error.code).toBe("RATE_LIMITED");
  expect(error.retryAfter).toBeLessThanOrEqual(60);
});

test("periods end at midnight and on the first of the month, in UTC", () => {
  const end = (seconds, at) => new Date(endOfPeriod(seconds, Date.parse(at))).toISOString().slice(0, 13);
  expect(end(86_400, "2026-03-04T00:00:00Z")).toBe("2026-03-05T00");
  expect(end(null, "2026-12-31T23:59:59Z")).toBe("2027-01-01T00");
});
