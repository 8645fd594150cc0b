import { once } from "node:events";
import { connect } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { revokeKey } from "../../src/access/keys.ts";
import { LIMITS } from "../../src/access/limits.ts";
import { keyOn, openSocket, send } from "../access/callers.ts";
import { call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { exchange, openEvents, sseClient, urlOf } from "./clients.ts";

const FEED = "subscription ($after: String) { changes(after: $after) { cursor subjectId } }";
const idsOf = (results: any[]) => results.map(({ data }) => data?.changes.subjectId);

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark({
    env: { TIDEMARK_ALLOWED_ORIGINS: "https://app.example" },
    extend: (builder) =>
      builder.subscriptionField("count", (field) =>
        field.int({
          feature: "change_feed",
          async *subscribe() {
            yield* [1, 2];
          },
          resolve: (count: number) => count,
        }),
      ),
  });
});
afterAll(() => t.close());

async function write(...ids: string[]) {
  for (const id of ids) await t.import([call(id)], { source: id.replace(/\W/g, "x") });
  await t.sql("SELECT 1");
  return ids.map((id) => `${id.replace(/\W/g, "x")}:${id}`);
}

test("the graphql-sse client gets the backlog, live events, and the results of queries", async () => {
  const after = await t.latestCursor();
  const backlog = await write("a", "bé🌊");
  const client = sseClient(t.url);
  const events = client.iterate({ query: FEED, variables: { after } });
  const next = async () => (await events.next()).value;
  expect(idsOf([await next(), await next()])).toEqual(backlog);
  const live = await write("c");
  expect(idsOf([await next()])).toEqual(live);
  for (const [query, expected] of [
    ["{ __typename }", [{ data: { __typename: "Query" } }]],
    ["subscription { count }", [{ data: { count: 1 } }, { data: { count: 2 } }]],
    ["subscription { nothing }", [{ errors: [{ extensions: { code: "INVALID_PARAMETER" } }] }]],
  ] as const) {
    const results: unknown[] = [];
    for await (const result of client.iterate({ query })) results.push(result);
    expect(results).toMatchObject(expected);
  }
});

test.each([
  ["variable", FEED],
  [
    "literal",
    `subscription { ...F } fragment F on Subscription { changes(after: "AFTER") { cursor subjectId changes { field } } }`,
  ],
])("each event's id is its cursor, and Last-Event-ID wins over after: %s", async (name, text) => {
  const after = await t.latestCursor();
  const query = text.replace("AFTER", after);
  const written = await write(`${name}1`, `${name}2`, `${name}3`);
  const all = await (await openEvents(t.url, query, {}, { after })).first(3);
  expect(all.map(({ id }) => id)).toEqual(all.map(({ data }) => data.changes.cursor));
  const again = await openEvents(t.url, query, { "last-event-id": all[0].id }, { after });
  expect(idsOf(await again.first(2))).toEqual(written.slice(1));
  expect(again.blocks()[0]).toEqual({ id: all[0].id });
});

test("a stream that drops before its first event resumes from where it began", async () => {
  const first = await openEvents(t.url, FEED);
  const id = await eventually(() => first.blocks()[0].id);
  first.response.destroy();
  const missed = await write("missed");
  expect(idsOf(await (await openEvents(t.url, FEED, { "last-event-id": id })).first(1))).toEqual(missed);
});

test("refusals arrive as results, with their codes", async () => {
  const [noFeed, slow] = [await keyOn(t, { features: ["search"] }), await keyOn(t, { requestsPerMinute: 1 })];
  await slow.query("{ __typename }");
  for (const [headers, code] of [
    [{ authorization: "Bearer wrong" }, "UNAUTHENTICATED"],
    [noFeed.headers, "FORBIDDEN"],
    [slow.headers, "RATE_LIMITED"],
    [{ "last-event-id": "nonsense" }, "INVALID_CURSOR"],
  ] as const) {
    const stream = await openEvents(t.url, FEED, headers);
    expect([stream.response.statusCode, await stream.end()]).toEqual([200, { code, isComplete: true }]);
  }
  expect((await send(t.url, { query: FEED })).error.message).toContain("Accept: text/event-stream");
});

test("origin rules apply", async () => {
  expect((await openEvents(t.url, FEED, { origin: "https://other.example" })).response.statusCode).toBe(403);
  const { response } = await openEvents(t.url, FEED, {
    origin: "https://app.example",
    "accept-encoding": "gzip",
    via: "proxy",
  });
  expect(response.headers).toMatchObject({
    "access-control-allow-origin": "https://app.example",
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-store, no-transform",
  });
  expect(response.headers["content-encoding"]).toBeUndefined();
});

test("a stream counts as one of the plan's sockets, until it closes", async () => {
  const { headers } = await keyOn(t, { sockets: 2 });
  await openSocket(t.url, headers);
  const stream = await openEvents(t.url, FEED, headers);
  expect((await (await openEvents(t.url, FEED, headers)).end()).code).toBe("RATE_LIMITED");
  expect((await (await openSocket(t.url, headers)).closed).reason).toMatch(/^RATE_LIMITED/);
  stream.response.destroy();
  await eventually(async () =>
    expect((await (await openEvents(t.url, "subscription { count }", headers)).end()).code).toBeUndefined(),
  );
});

test("a quota ends a stream after its last allowed event", async () => {
  const { headers } = await keyOn(t, { quota: 2n, quotaSeconds: 2 ** 31 - 1 });
  const after = await t.latestCursor();
  const written = await write("q1", "q2", "q3");
  const stream = await openEvents(t.url, FEED, headers, { after });
  expect(await stream.end()).toEqual({ code: "QUOTA_EXCEEDED", isComplete: true });
  expect(idsOf(stream.results())).toEqual([...written.slice(0, 2), undefined]);
});

test("revoking its key ends a stream", async () => {
  const { id, headers } = await keyOn(t);
  const stream = await openEvents(t.url, FEED, headers);
  await revokeKey(t.db, id);
  expect(await stream.end()).toEqual({ code: "UNAUTHENTICATED", isComplete: true });
});

test("a quiet stream gets heartbeats", async () => {
  vi.useFakeTimers({ toFake: ["setInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const stream = await openEvents(t.url, FEED);
  await once(stream.response, "data", { signal: AbortSignal.timeout(200) }).catch(() => {});
  vi.advanceTimersByTime(12_000);
  vi.useRealTimers();
  await eventually(() => expect(stream.blocks()).toContainEqual({ "": "" }));
});

test("a node that shuts down ends its streams, and graphql-sse goes on from its cursor on the next", async () => {
  const first = await openTidemark({ env: t.env });
  const stream = await openEvents(first.url, FEED);
  let cursor = await t.latestCursor();
  const events = sseClient(first.url, () => ({ "last-event-id": cursor })).iterate<any>({ query: FEED });
  await write("s1");
  cursor = (await events.next()).value.data.changes.cursor;
  await first.close();
  expect(await stream.end()).toEqual({ code: "UNAVAILABLE", isComplete: false });
  expect((await events.next()).value.errors[0].extensions.code).toBe("UNAVAILABLE");
  const missed = await write("s2");
  const second = await openTidemark({ env: { ...t.env, PORT: new URL(first.url).port } });
  onTestFinished(second.close);
  // It may have asked the first node again while that was closing.
  let result = (await events.next()).value;
  while (result.errors?.[0].extensions.code === "UNAVAILABLE") result = (await events.next()).value;
  expect(idsOf([result])).toEqual(missed);
});

test("a subscription that is pipelined is refused", async () => {
  const { host, port } = new URL(t.url);
  const socket = connect(Number(port), "127.0.0.1");
  const get = (query: string, more: string) =>
    `GET ${urlOf("/graphql", { query })} HTTP/1.1\r\nHost: ${host}\r\nAccept: text/event-stream\r\n${more}\r\n`;
  socket.write(get("{ sources { id } }", "") + get(FEED, "Connection: close\r\n"));
  expect(Buffer.concat(await socket.toArray()).toString()).toContain("cannot be pipelined");
  expect((await exchange(urlOf(t.url, { query: "{ __typename }" }))).status).toBe(200);
});

test("a slow reader falls behind and misses nothing, and one that has stopped is dropped", async () => {
  const after = await t.latestCursor();
  const count = 80;
  await t.import(Array.from({ length: count }, (_, n) => call(`${n}`, { descriptions: { en: "x".repeat(5_000) } })));
  const copies = Array.from({ length: 40 }, (_, n) => `a${n}: document`).join(" ");
  const query = `subscription { changes(after: "${after}") { seq snapshot { ${copies} } } }`;
  const { unread } = t.server.node.executor;
  async function openPaused() {
    const stream = await openEvents(t.url, query);
    stream.response.pause();
    await eventually(() => expect(unread.total).toBeGreaterThan(0));
    expect(unread.total).toBeLessThan(1_000_000);
    return stream;
  }
  const slow = await openPaused();
  slow.response.resume();
  const seqs = (await slow.first(count)).map(({ data }) => data.changes.seq);
  expect(seqs).toEqual(Array.from({ length: count }, (_, n) => seqs[0] + n));

  const before = { ...LIMITS };
  Object.assign(LIMITS, { unreadMs: 1_000 });
  onTestFinished(() => void Object.assign(LIMITS, before));
  const stopped = await openPaused();
  await eventually(() => expect(unread.total).toBe(0));
  stopped.response.resume();
  expect((await stopped.end()).isComplete).toBe(false);
  expect(stopped.results().length).toBeLessThan(count);
});
