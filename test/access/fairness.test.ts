import { expect, test } from "vitest";
import { FairQueue } from "../../src/runtime/fair-queue.ts";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { keyOn, openSocket, send } from "./callers.ts";

const BLOCKED = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
const aliases = (count: number, field: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `a${index}: ${field(index)}`).join(" ");
const COUNTS = `{ ${aliases(20, (n) => `absentRecords(subject: "notice", filter: { topics: ["w${n}"] }, first: 0) { totalCount }`)} }`;

/** Every statement on notices waits, as a slow one would, until the lock is let go. */
async function withNoticesLocked() {
  const t = await startTidemark();
  await t.import([call("1")]);
  const [locker, watcher] = [await t.session(), await t.session()];
  await locker.query("BEGIN; LOCK tidemark.notice");
  const blocked = (count: number) =>
    eventually(async () => expect((await watcher.query(BLOCKED)).rows).toHaveLength(count), 10_000);
  return { t, blocked, unlock: () => locker.query("COMMIT") };
}

const post = (t: Tidemark, headers: object, query: string, signal?: AbortSignal) =>
  fetch(t.url, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify({ query }),
    signal,
  });

test.skipIf(!hasPostgres)("a free caller keeps one connection busy, and others are served meanwhile", async () => {
  const { t, blocked, unlock } = await withNoticesLocked();
  const [free, pro] = [await keyOn(t, "free"), await keyOn(t, "pro")];
  const slow = Array.from({ length: 10 }, () => free.query(COUNTS));
  await blocked(1);
  expect(await pro.query(`{ subsidies(q: "call") { totalCount } }`)).toEqual({ subsidies: { totalCount: 1 } });
  await blocked(1);
  slow.push(...Array.from({ length: 10 }, () => pro.query(COUNTS)));
  await blocked(9);
  expect(await t.query(`{ subsidies(q: "call") { totalCount } }`)).toEqual({ subsidies: { totalCount: 1 } });
  await unlock();
  for (const data of await Promise.all(slow)) expect(data.a19).toEqual({ totalCount: 0 });
});

test.skipIf(!hasPostgres)("hanging up cancels a request's statements, by HTTP and on a socket", async () => {
  const { t, blocked } = await withNoticesLocked();
  const hangUp = new AbortController();
  const abandoned = post(t, {}, COUNTS, hangUp.signal).catch(() => "aborted");
  await blocked(2);
  hangUp.abort();
  expect(await abandoned).toBe("aborted");
  await blocked(0);

  const socket = await openSocket(t.url, {});
  const id = socket.start({ query: COUNTS });
  await blocked(2);
  socket.say({ type: "complete", id });
  await blocked(0);
  socket.start({ query: COUNTS });
  await blocked(2);
  socket.socket.terminate();
  await blocked(0);
});

test.skipIf(!hasPostgres)("equal statements of one request run once", async () => {
  const t = await startTidemark();
  await t.import([call("1"), call("2")]);
  const counted: string[] = [];
  t.db.pool.on("acquire", (client) => {
    const { query } = Object.getPrototypeOf(client);
    client.query = (statement: any) => {
      if (statement.text.startsWith("SELECT count(*)")) counted.push(statement.text);
      return query.call(client, statement);
    };
  });
  const absent = 'absentRecords(subject: "subsidy")';
  const data = await t.query(`{ x: ${absent} { ${aliases(20, () => "totalCount")} } y: ${absent} { totalCount } }`);
  expect([data.x.a0, data.x.a19, data.y.totalCount]).toEqual([0, 0, 0]);
  expect(counted).toHaveLength(1);
});

test("a filter's length counts in the cost of each statement that applies it", async () => {
  const t = await startTidemark();
  await t.import([call("1", { topics: ["t9999"] }), call("2", { topics: ["other"] })]);
  const topics = Array.from({ length: 10_000 }, (_, n) => `t${n}`);
  const page =
    "nodes { id } totalCount counts { statuses { count } regions { count } topics { count } sources { count } }";
  const once = await t.query(`query ($f: RecordFilter) { subsidies(filter: $f) { ${page} } }`, { f: { topics } });
  expect(once.subsidies).toMatchObject({ nodes: [{ id: "test:1" }], totalCount: 1 });
  const repeated = `query ($t: [String!]) { subsidies(filter: { topics: $t }) { ${aliases(20, () => "totalCount")} } }`;
  expect(await t.failure(repeated, { t: topics })).toMatchObject({
    code: "TOO_COMPLEX",
    message: expect.stringContaining("2,510,000"),
  });
  expect((await t.query(repeated, { t: ["other"] })).subsidies.a19).toBe(1);
});

test("a long list in a filter matches what its values match one by one", async () => {
  const t = await startTidemark();
  const topics = ["45000000", "45210000", "45213100-4", "4", "45x", "72000000", "__proto__", "it's"];
  await t.import(
    topics.map((topic, n) => call(`${n}`, { topics: [topic], regions: [topic] })),
    { subject: "notice" },
  );
  const padding = Array.from({ length: 60 }, (_, n) => `none${n}`);
  async function found(filter: object) {
    const { notices, sync } = await t.query(
      `query ($filter: RecordFilter) {
        notices(filter: $filter) { nodes { id } } sync(subject: "notice", filter: $filter) { totalCount } }`,
      { filter },
    );
    return [notices.nodes.map(({ id }) => id).sort(), sync.totalCount];
  }
  for (const field of ["topics", "regions"]) {
    for (const value of [...topics, "45", "4521", "45213100"]) {
      expect(await found({ [field]: [value, ...padding] }), `${field} ${value}`).toEqual(
        await found({ [field]: [value] }),
      );
    }
  }
  expect((await found({ topics: ["4521", ...padding] }))[0]).toEqual(["test:1", "test:2"]);
});

test("large requests and responses count as several against the rate", async () => {
  const t = await startTidemark();
  await t.import([call("1", { descriptions: { en: "x".repeat(900_000) } })]);
  const [reader, sender] = [await keyOn(t, { requestsPerMinute: 20 }), await keyOn(t, { requestsPerMinute: 20 })];
  const large = `{ subsidy(id: "test:1") { ${aliases(5, () => "description")} } }`;
  expect((await reader.query(large)).subsidy.a4).toHaveLength(900_000);
  expect(await reader.failure("{ viewer { plan } }")).toMatchObject({ code: "RATE_LIMITED" });

  const body = { query: "{ viewer { plan } }", variables: { unused: "x".repeat(900_000) } };
  const replies = await Promise.all(Array.from({ length: 15 }, () => send(t.url, body, sender.headers)));
  const served = replies.filter(({ status }) => status === 200).length;
  expect(served).toBeGreaterThan(0);
  expect(served).toBeLessThanOrEqual(3);
  expect(replies.filter(({ status }) => status === 429)).toHaveLength(15 - served);

  const nearlyOut = await keyOn(t, { requestsPerMinute: 2 });
  const unseen = { ...body, query: "{ viewer { features } }" };
  expect((await send(t.url, unseen, nearlyOut.headers)).status).toBe(200);

  const socket = await openSocket(t.url, (await keyOn(t, { requestsPerMinute: 2 })).headers);
  expect((await socket.ask({ ...body, query: "{ viewer { plan features } }" })).error).toBeUndefined();
  for (const next of [body, { query: body.query }]) {
    expect((await socket.ask(next)).error).toMatchObject({ code: "RATE_LIMITED" });
  }
});

test("a free slot goes to the account that has fewest, and a wait ends when it is aborted or too long", async () => {
  const queue = new FairQueue(2, 300, () => new Error("too long"));
  const started: string[] = [];
  const finish: Record<string, () => void> = {};
  const run = (name: string, cancellation = new AbortController()) =>
    queue
      .run({ account: name[0]!, limit: 2, cancellation }, () => {
        started.push(name);
        return new Promise<void>((resolve) => (finish[name] = resolve));
      })
      .catch((error) => error.message);
  const aborted = new AbortController();
  const [a1, , a3, b1, c1] = [run("a1"), run("a2"), run("a3"), run("b1", aborted), run("c1")];
  aborted.abort(new Error("gone"));
  expect(await b1).toBe("gone");
  finish.a1!();
  await a1;
  expect(await a3).toBe("too long");
  expect(started).toEqual(["a1", "a2", "c1"]);
  finish.c1!();
  await c1;
  void run("a4");
  expect(started.at(-1)).toBe("a4");
});
