import { describe, expect, test } from "vitest";
import { save, titled } from "../alerts/searches.ts";
import { call, eventually } from "../support/tidemark.ts";
import { calls, heldAnswer, hook, startReceiver, startSender, verify } from "./hooks.ts";

const CHANGE = `id seq cursor type categories subject subjectId version cause occurredAt
  removal { subjectId version reason canonicalId currentStatus } changes { field before after omitted }
  summary { title { nl fr en de all } status instrumentType issuer closesAt mayHaveMoved regions topics url sourceId }`;

const FAILED_FOR_DAYS =
  "UPDATE tidemark.webhook SET failures = 130, failing_since = now() - interval '5 days', revision = DEFAULT WHERE id = $1";

test("each event arrives once, in order, signed, and as the API gives it", async () => {
  const tm = await startSender();
  await tm.import(calls("before"));
  const all = await hook(tm);
  const admins = await hook(tm.admin, { snapshots: true, filter: { subjectIds: ["test:b"] } });
  await tm.import([call("a"), titled("b", 'Aide à l\'été 補助金 😀 ","summary":}}}')]);
  await tm.sql("UPDATE tidemark.subsidy SET issuer = 'Agency' WHERE id = 'test:b'");
  await tm.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:a'");
  await all.got("a", "b", "b", "a");
  await admins.got("b", "b");

  const feed = await tm.feed(CHANGE, { after: all.cursor });
  expect(all.requests.map((request) => verify(all.secret, request))).toEqual(
    feed.map((data) => ({ type: data.type, timestamp: data.occurredAt, data })),
  );
  const more = "actor reason transaction snapshot { id version validFrom recordedAt contentHash document }";
  expect(admins.events().map(({ data }) => data)).toEqual(
    await tm.admin.feed(`${CHANGE} ${more}`, { filter: { subjectIds: ["test:b"] } }),
  );
  expect(() => verify(admins.secret, all.requests[0]!)).toThrow("No matching signature");
  expect(new Set([...all.requests, ...admins.requests].map(({ id }) => id)).size).toBe(6);
  const { attempts } = await all.reaches({ status: "ACTIVE", cursor: feed.at(-1).cursor, secret: null });
  expect(attempts.map(({ messageId }: any) => messageId)).toEqual(all.requests.map(({ id }) => id).reverse());
});

test("a saved search's matches arrive with their kinds, and can be rewound to", async () => {
  const tm = await startSender();
  const search = await save(tm, { q: "solar" });
  const solar = await hook(tm, { savedSearch: search.id });
  for (const title of ["Solar roofs", "Solar walls", "Wind"]) await tm.import([titled("a", title), call("other")]);
  await solar.got("a", "a", "a");
  const matches = await search.all(`kind byTime cursor change { ${CHANGE} }`);
  expect(matches.map(({ kind }) => kind)).toEqual(["ENTERED", "CHANGED", "LEFT"]);
  expect(solar.requests.map((request) => (verify(solar.secret, request) as any).data)).toEqual(
    matches.map(({ kind, byTime, cursor, change }) => ({ kind, byTime, matchCursor: cursor, ...change })),
  );
  const ids = solar.requests.splice(0).map(({ id }) => id);
  await solar.do("rewindWebhook", `after: "${matches[0].cursor}"`);
  await solar.got("a", "a");
  await solar.do("rewindWebhook");
  await eventually(() => expect(solar.requests.map(({ id }) => id)).toEqual([...ids.slice(1), ...ids]));
  await tm.query(`mutation { deleteSavedSearch(id: "${search.id}") }`);
  expect(await solar.read()).toBeNull();
});

test("a failed event is sent again with its id, and later ones wait for it", async () => {
  const tm = await startSender();
  const statuses = [204, 500];
  const flaky = await hook(tm, {}, () => statuses.shift() ?? 204);
  await tm.import(calls("a", "b", "c"));
  await flaky.got("a", "b", "b", "c");
  expect(flaky.requests[2]!.id).toBe(flaky.requests[1]!.id);
  const { attempts } = await flaky.reaches({ status: "ACTIVE", lastError: null, cursor: await tm.latestCursor() });
  expect(attempts.map(({ status }: any) => status)).toEqual([204, 204, 500, 204]);
});

test("Retry-After sets the next attempt, and a new url is tried at once", async () => {
  const tm = await startSender();
  const busy = await hook(tm, {}, (_, response) => void response.writeHead(429, { "retry-after": "7200" }).end());
  await tm.import(calls("a"));
  const { nextAttemptAt } = await busy.reaches({ status: "RETRYING", lastError: "The endpoint answered 429." });
  expect((Date.parse(nextAttemptAt) - Date.now()) / 3_600_000).toBeCloseTo(2, 1);
  const other = await startReceiver();
  await busy.do("updateWebhook", `url: "${other.url}"`);
  await busy.reaches({ status: "ACTIVE" });
  expect(other.requests.map(({ id }) => id)).toEqual(busy.requests.map(({ id }) => id));
});

test("a new url starts without the old one's failures", async () => {
  const tm = await startSender();
  const it = await hook(tm, {}, (_, response) => void response.writeHead(503, { "retry-after": "3600" }).end());
  await tm.import(calls("a"));
  await it.reaches({ status: "RETRYING" });
  await tm.sql(FAILED_FOR_DAYS, [it.id]);
  const statuses = [500];
  const other = await startReceiver(() => statuses.shift() ?? 204);
  await it.do("updateWebhook", `url: "${other.url}"`);
  await it.reaches({ status: "ACTIVE", cursor: await tm.latestCursor() });
  expect(other.requests).toHaveLength(2);
});

test("410, or days of failures, pause a webhook, and it goes on where it stopped", async () => {
  const tm = await startSender();
  const [gone, broken] = [await hook(tm, {}, () => 410), await hook(tm, {}, () => 500)];
  await tm.sql(FAILED_FOR_DAYS, [broken.id]);
  await tm.import(calls("a", "b"));
  await gone.reaches({ status: "PAUSED", cursor: gone.cursor, lastError: expect.stringContaining("410") });
  await broken.reaches({ status: "PAUSED", cursor: broken.cursor, lastError: expect.stringContaining("5 days") });
  await tm.import(calls("c"));
  for (const paused of [gone, broken]) {
    paused.receiver.answer = () => 204;
    paused.requests.length = 0;
    expect(await paused.do("resumeWebhook")).toEqual({ status: "ACTIVE" });
    await paused.got("a", "b", "c");
  }
});

test("an endpoint that never answers delays no other", async () => {
  const tm = await startSender();
  const held = heldAnswer();
  const [slow, quick] = [await hook(tm, {}, held.answer), await hook(tm)];
  await tm.import(calls("a", "b", "c"));
  await quick.got("a", "b", "c");
  await slow.got("a");
  held.release(204);
  await slow.got("a", "b", "c");
});

test("a rewind during a request is not undone by its answer, and a rotation repeats nothing", async () => {
  const tm = await startSender();
  await tm.import(calls("a"));
  const held = heldAnswer();
  const it = await hook(tm, {}, held.answer);
  await tm.import(calls("b"));
  await it.got("b");
  await it.do("rewindWebhook");
  held.release(204);
  await it.got("b", "a", "b");

  async function signersOf(key: string, secrets: string[]) {
    // The node that delivers has heard of a change once it has started a webhook that was made after it.
    const marker = await hook(tm, { after: it.cursor, filter: { subjectIds: ["test:b"] } });
    await marker.got("b");
    await tm.import(calls(key));
    await eventually(() => expect(it.keys().at(-1)).toBe(key));
    return secrets.filter((secret) => {
      try {
        return verify(secret, it.requests.at(-1)!);
      } catch {
        return false;
      }
    });
  }
  const { secret: second } = await it.do("rotateWebhookSecret", "", "secret");
  expect(await signersOf("c", [it.secret, second])).toEqual([it.secret, second]);
  const { secret: third } = await it.do("rotateWebhookSecret", 'overlap: "0"', "secret");
  expect(await signersOf("d", [it.secret, second, third])).toEqual([third]);
  expect(it.keys()).toEqual(["b", "a", "b", "c", "d"]);
});

describe("batches and large events", () => {
  test("a batch that is sent again has the same events and id, though more have come", async () => {
    const tm = await startSender();
    const it = await hook(tm, { batchSize: 3 }, () => 410);
    await tm.import(calls("a", "b"));
    await it.reaches({ status: "PAUSED" });
    await tm.import(calls("c", "d", "e", "f"));
    it.receiver.answer = () => 204;
    await it.do("resumeWebhook");
    await it.got("a", "b", "a", "b", "c", "d", "e", "f");
    expect(it.requests.map((request) => (verify(it.secret, request) as any).data.length)).toEqual([2, 2, 3, 1]);
    expect(it.requests[1]!.id).toBe(it.requests[0]!.id);
  });

  test("a lower batchSize cuts a batch that keeps failing", async () => {
    const tm = await startSender();
    await tm.import(calls("a", "b", "c"));
    const it = await hook(tm, { batchSize: 3 }, ({ json }) => (json.data.length > 2 ? 410 : 204));
    await it.do("rewindWebhook");
    await it.reaches({ status: "PAUSED" });
    await it.do("updateWebhook", "batchSize: 2");
    await it.do("resumeWebhook");
    await it.got("a", "b", "c", "a", "b", "c");
    expect(it.requests.map(({ json }) => json.data.length)).toEqual([3, 2, 1]);
  });

  test("batches are whole again after a spell in which even the least was answered with 413", async () => {
    const tm = await startSender();
    await tm.import(calls("a", "b", "c", "d"));
    let isRefusing = true;
    const it = await hook(tm, { batchSize: 4 }, ({ json }) => {
      const status = isRefusing ? 413 : 204;
      if (json.data[0].truncated) isRefusing = false;
      return status;
    });
    await it.do("rewindWebhook");
    await it.reaches({
      cursor: it.cursor,
      attempts: expect.arrayContaining([expect.objectContaining({ status: 204 })]),
    });
    expect(it.requests.slice(-2).map(({ json }) => json.data.length)).toEqual([1, 3]);
  });

  test("an event over 1 MB is sent short, and so is one that the endpoint finds too large", async () => {
    const tm = await startSender();
    const described = (id: string, text: string, length: number) => call(id, { extra: { text: text.repeat(length) } });
    await tm.import([described("huge", "x", 600_000), described("large", "x", 30_000), call("small")]);
    const taken: string[] = [];
    const any = await hook(tm);
    const strict = await hook(tm, { batchSize: 10 }, ({ body, json }) => {
      if (body.length > 20_000) return 413;
      taken.push(...json.data.map(({ truncated, data }: any) => `${data.subjectId} ${!truncated}`));
      return 204;
    });
    await tm.import([described("huge", "y", 600_000), described("large", "y", 30_000), call("small", { issuer: "A" })]);
    await any.got("huge", "large", "small");
    expect(any.events().map(({ truncated, data }) => [truncated, "changes" in data])).toEqual([
      [true, false],
      [undefined, true],
      [undefined, true],
    ]);
    const { node } = await tm.query(
      `{ node(id: "${any.events()[0].data.id}") { ... on Change { changes { after } } } }`,
    );
    expect(node.changes[0].after).toHaveLength(600_000);
    await strict.reaches({ cursor: await tm.latestCursor() });
    expect(taken).toEqual(["test:huge false", "test:large false", "test:small true"]);
  });
});
