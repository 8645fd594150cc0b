import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test, vi } from "vitest";
import WebSocket from "ws";
import { Follower } from "../../src/feed/read/follower.ts";
import { hasPostgres } from "../support/postgres.ts";
import { countStatements } from "../support/statement-counter.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";

const calls = (count: number, prefix: string, fields = {}) =>
  Array.from({ length: count }, (_, n) => call(`${prefix}${n}`, fields));

/** A socket that speaks the protocol by hand, so that a test can stop reading it. */
async function rawSocket(t: Tidemark) {
  const socket = new WebSocket(t.url.replace("http", "ws"), "graphql-transport-ws");
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "connection_init" }));
  await once(socket, "message");
  const subscribe = (id: string, query: string) =>
    socket.send(JSON.stringify({ id, type: "subscribe", payload: { query } }));
  return { socket, subscribe };
}

const followers = (t: Tidemark, count: number) =>
  eventually(() => expect(t.server.node.readStates.watcherCount).toBe(count));

test("a subscription yields what paging does, with no seam between backlog and live", async () => {
  const t = await startTidemark();
  const after = await t.latestCursor();
  await t.import(calls(2_300, "old", { regions: ["north"] }));
  const fields = "seq cursor type subjectId changes { field after } summary { title { en } }";
  const filters = [undefined, { regions: ["north"] }, { subjectIds: ["test:old7", "test:new3"] }];
  const subscribers = await Promise.all(filters.map((filter) => t.subscribe(fields, { after, filter })));
  for (let round = 0; round < 10; round++)
    await t.import(calls(5, "new", { issuer: `${round}`, regions: [round % 4 ? "south" : "north"] }));
  for (const [index, subscriber] of subscribers.entries()) {
    const paged = await t.feed(fields, { filter: filters[index] });
    await eventually(() => expect(subscriber.events.length).toBeGreaterThanOrEqual(paged.length));
    expect(subscriber.events).toEqual(paged);
    await subscriber.close();
  }
});

test("with no cursor a subscription starts from now, and with since from then", async () => {
  const t = await startTidemark();
  await t.import([call("old")], { observedAt: "2020-01-01T00:00:00.000Z" });
  await t.import([call("recent")]);
  const fromNow = await t.subscribe("subjectId", { after: undefined });
  const fromThen = await t.subscribe("subjectId", { after: undefined, since: "2021-01-01" });
  await followers(t, 2);
  await t.import([call("new")]);
  await eventually(() => expect(fromNow.events).toEqual([{ subjectId: "test:new" }]));
  await eventually(() => expect(fromThen.events).toEqual([{ subjectId: "test:recent" }, { subjectId: "test:new" }]));
});

test("a bad cursor gets the same code over a socket", async () => {
  const t = await startTidemark();
  const subscriber = await t.subscribe("seq", { after: "nonsense" });
  await eventually(() => expect(subscriber.errors).toMatchObject([{ extensions: { code: "INVALID_CURSOR" } }]));
});

test("each event shows its own values, in each subscriber's own selection", async () => {
  const t = await startTidemark();
  const query = `subscription ($after: String, $language: String) {
    changes(after: $after) { snapshot { ... on SubsidyVersion { title(language: $language) } } } }`;
  const after = await t.latestCursor();
  const [dutch, french] = ["nl", "fr"].map((language) => t.overSocket(query, { after, language }));
  await followers(t, 2);
  for (const n of [1, 2, 3]) await t.import([call("a", { titles: { nl: `nl ${n}`, fr: `fr ${n}` } })]);
  const titles = ({ events }) => events.map(({ snapshot }) => snapshot.title);
  await eventually(() =>
    expect([titles(dutch), titles(french)]).toEqual([
      ["nl 1", "nl 2", "nl 3"],
      ["fr 1", "fr 2", "fr 3"],
    ]),
  );
});

test("messages of each length that a frame's header can state arrive whole", async () => {
  const t = await startTidemark();
  await t.import([call("a")]);
  const subscriber = await t.subscribe("c: changes { a: after }");
  const issuers = [...Array.from({ length: 40 }, (_, n) => n + 1), 65_400, 65_500, 200_000].map((length) =>
    "x".repeat(length),
  );
  for (const issuer of issuers) await t.import([call("a", { issuer })]);
  await eventually(() => expect(subscriber.events.map(({ c }) => c[0].a)).toEqual(issuers));
});

test("with no NOTIFY at all, the poll still delivers", async () => {
  const t = await startTidemark();
  await t.sql("ALTER TABLE tidemark.pending DISABLE TRIGGER wake_publisher");
  const subscriber = await t.subscribe("subjectId");
  await followers(t, 1);
  await t.db.query(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:quiet', '{"en": "Q"}')`);
  await eventually(() => expect(subscriber.events).toEqual([{ subjectId: "test:quiet" }]));
});

test("a subscriber that stops reading falls behind in the feed, not in memory, and then gets all", async () => {
  const t = await startTidemark();
  const start = vi.spyOn(Follower, "start");
  onTestFinished(() => start.mockRestore());
  const { socket, subscribe } = await rawSocket(t);
  subscribe("1", "subscription { changes { seq snapshot { document } } }");
  await followers(t, 1);
  const follower = await start.mock.results[0]!.value;
  const seqs: number[] = [];
  socket.on("message", (data) => seqs.push(JSON.parse(String(data)).payload?.data.changes.seq));
  socket.pause();
  // 40 MB, which is far more than the system's buffers take.
  await t.import(calls(5_000, "c", { provenance: { fields: "x".repeat(8_000) } }));
  await eventually(() => expect(follower.position).toBeGreaterThan(0));
  await sleep(1_000);
  expect(follower.position).toBeLessThan(2_500);
  socket.resume();
  await eventually(() => expect(seqs.filter(Boolean)).toHaveLength(5_000));
  expect(seqs.filter(Boolean)).toEqual(Array.from({ length: 5_000 }, (_, index) => index + 1));
});

test.skipIf(!hasPostgres)("idle subscribers cost no queries, and leave nothing behind", async () => {
  setFlagsFromString("--expose-gc");
  const heap = () => {
    runInNewContext("gc")();
    return process.memoryUsage().heapUsed;
  };
  const direct = await startTidemark();
  const counter = await countStatements(direct.db.endpoint.url);
  const t = await startTidemark({ env: { DATABASE_URL: counter.url } });
  async function thousand(whileOpen = async () => {}) {
    const sockets = await Promise.all(Array.from({ length: 20 }, () => rawSocket(t)));
    for (const { subscribe } of sockets)
      for (let n = 0; n < 50; n++) subscribe(`${n}`, "subscription { changes { seq } }");
    await followers(t, 1_000);
    await whileOpen();
    for (const { socket } of sockets) socket.terminate();
    await followers(t, 0);
  }
  await thousand(async () => {
    const before = counter.statements;
    await direct.import([call("a")]);
    await eventually(() =>
      expect([t.server.node.readStates.latest.head.seq, t.server.node.readStates.watcherLag]).toEqual([1, 0]),
    );
    await sleep(1_000);
    // The node's own polling, and one read of the event.
    expect(counter.statements - before).toBeGreaterThan(3);
    expect(counter.statements - before).toBeLessThan(200);
  });
  const baseline = heap();
  for (let round = 0; round < 3; round++) await thousand();
  expect(heap() - baseline).toBeLessThan(4_000_000);
});
