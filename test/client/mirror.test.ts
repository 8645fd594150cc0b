import { expect, test } from "vitest";
import { DigestMismatchError, keepMirrored, mirror } from "../../src/client/index.ts";
import { calls, serveCatalogue } from "./catalogue.ts";
import { memoryStore } from "./memory-store.ts";
import { startProxy } from "./proxy.ts";

async function catalogueOf(count: number) {
  const server = await serveCatalogue();
  await server.list("a", calls(count));
  return { server, options: { url: server.url, subject: "subsidy", pageSize: 3 } };
}

const held = (store: ReturnType<typeof memoryStore>) => Object.fromEntries(store.records);

test("records that change after a first pass fetched them are right after the next", async () => {
  const { server, options } = await catalogueOf(10);
  const before = await server.documents();
  let disturbed = false;
  const store = memoryStore(async () => {
    if (disturbed || store.records.size === 0) return;
    disturbed = true;
    const [updated, removed] = store.records.keys();
    await server.list("a", [{ id: updated, titles: { en: "Changed" } }]);
    await server.remove(removed);
  });
  expect(await mirror({ ...options, store })).toEqual({ upserted: 10, deleted: 0, resynced: false });
  expect(held(store)).toEqual(before);
  expect(await mirror({ ...options, store, verify: true })).toEqual({
    upserted: 1,
    deleted: 1,
    resynced: false,
    digest: expect.stringMatching(/^[0-9a-f]{64}$/),
  });
  expect(held(store)).toEqual(await server.documents());
});

test("a refused cursor brings one resync, which removes a record deleted meanwhile", async () => {
  const { server, options } = await catalogueOf(4);
  const store = memoryStore();
  await mirror({ ...options, store });
  await server.remove("a:1");
  await server.list("a", [{ id: "later", titles: { en: "Later" } }]);
  await server.pruneFeed();
  expect(await mirror({ ...options, store, verify: true })).toMatchObject({ upserted: 4, deleted: 1, resynced: true });
  expect(held(store)).toEqual(await server.documents());
  expect(await mirror({ ...options, store })).toEqual({ upserted: 0, deleted: 0, resynced: false });
});

test("a first pass that crashes at any write still ends by sweeping what was not sent", async () => {
  const { server, options } = await catalogueOf(7);
  for (let crashAt = 1; crashAt <= 5; crashAt++) {
    let writes = 0;
    const store = memoryStore(() => ++writes === crashAt && Promise.reject(new Error("crash")));
    store.records.set("a:ghost", { id: "a:ghost" });
    await expect(mirror({ ...options, store })).rejects.toThrow("crash");
    await mirror({ ...options, store });
    expect(held(store)).toEqual(await server.documents());
  }
});

test("a run that resumes a pass goes on to the present", async () => {
  const { server, options } = await catalogueOf(7);
  let writes = 0;
  const store = memoryStore(() => ++writes === 3 && Promise.reject(new Error("crash")));
  await expect(mirror({ ...options, store })).rejects.toThrow("crash");
  await server.list("a", calls(8));
  expect(await mirror({ ...options, store })).toMatchObject({ upserted: 4 + 1 });
  expect(held(store)).toEqual(await server.documents());
});

test("a lost connection in mid-pass costs a retry and no record", async () => {
  const { server, options } = await catalogueOf(10);
  const proxy = await startProxy(server.url);
  let retries = 0;
  const store = memoryStore(() => {
    proxy.refusing = retries === 0;
    if (proxy.refusing) proxy.cut();
  });
  const onRetry = () => {
    retries++;
    proxy.refusing = false;
  };
  expect(await mirror({ ...options, url: proxy.url, store, onRetry })).toMatchObject({ upserted: 10 });
  expect(retries).toBeGreaterThan(0);
});

test("verify hashes the documents that are really held", async () => {
  const { options } = await catalogueOf(4);
  const store = memoryStore();
  await mirror({ ...options, store, verify: true });
  store.records.get("a:2").titles.en = "Tampered";
  await expect(mirror({ ...options, store, verify: true })).rejects.toThrow(DigestMismatchError);
});

test("a cursor made with another filter is an error, and the copy stays", async () => {
  const { options } = await catalogueOf(4);
  const store = memoryStore();
  await mirror({ ...options, store });
  const other = mirror({ ...options, store, filter: { statuses: ["CLOSED"] } });
  await expect(other).rejects.toMatchObject({ code: "INVALID_CURSOR" });
  expect(store.records.size).toBe(4);
});

test("keepMirrored makes a pass after each change, until it is aborted", async () => {
  const { server, options } = await catalogueOf(2);
  const stop = new AbortController();
  const store = memoryStore();
  const steps = [() => server.remove("a:0"), () => server.list("b", calls(3)), () => stop.abort()];
  const sizes: number[] = [];
  for await (const _ of keepMirrored({ ...options, store, pauseMs: 0, verify: true, signal: stop.signal })) {
    sizes.push(store.records.size);
    await steps.shift()?.();
  }
  expect(sizes).toEqual([2, 1, 4]);
});
