import { expect, test } from "vitest";
import { type ConnectionState, type FollowOptions, follow } from "../../src/client/index.ts";
import { FollowSnapshotsDocument } from "../generated/graphql.ts";
import { calls, serveCatalogue } from "./catalogue.ts";
import { startProxy } from "./proxy.ts";

function cursorStore() {
  const store = {
    cursor: undefined as string | undefined,
    loadCursor: () => store.cursor,
    saveCursor: (cursor: string) => (store.cursor = cursor),
  };
  return store;
}

async function take(count: number, options: FollowOptions<any>) {
  const events: any[] = [];
  for await (const event of follow(options)) if (events.push(event) === count) break;
  return events;
}

const seqs = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

test("with the socket cut after every 50 events, each event is handled once", async () => {
  const server = await serveCatalogue();
  const proxy = await startProxy(server.url);
  await server.list("a", calls(50));
  const handled: number[] = [];
  let connections = 0;
  const onState = ({ status }: ConnectionState) => status === "live" && connections++;
  for await (const { seq } of follow({ url: proxy.url, since: "2000-01-01", onState })) {
    if (handled.push(seq) === 150) break;
    if (handled.length % 50 > 0) continue;
    proxy.cut();
    await server.list("a", calls(handled.length + 50));
  }
  expect(handled).toEqual(seqs(1, 150));
  expect(connections).toBe(3);
});

test("from now: a drop before the first event loses nothing, and nothing older comes", async () => {
  const server = await serveCatalogue();
  const proxy = await startProxy(server.url);
  await server.list("a", calls(2));
  const states: string[] = [];
  const events = take(2, { url: proxy.url, onState: ({ status }) => states.push(status) });
  await expect.poll(() => states).toContain("live");
  proxy.refusing = true;
  proxy.cut();
  await server.list("a", calls(4));
  await expect.poll(() => states).toContain("waiting");
  proxy.refusing = false;
  expect((await events).map(({ seq }) => seq)).toEqual([3, 4]);
});

test("notices a link that went silent", async () => {
  const server = await serveCatalogue();
  const proxy = await startProxy(server.url);
  await server.list("a", calls(1));
  const causes: string[] = [];
  const onState = (state: ConnectionState) => state.status === "waiting" && causes.push(state.error.message);
  for await (const { seq } of follow({ url: proxy.url, since: "2000-01-01", heartbeatMs: 300, onState })) {
    if (seq === 2) break;
    proxy.silence();
    await server.list("a", calls(2));
  }
  expect(causes[0]).toContain("went silent");
});

test("the next run starts with the event that was not finished", async () => {
  const server = await serveCatalogue();
  const store = cursorStore();
  await server.list("a", calls(5));
  const options = { url: server.url, since: "2000-01-01", store };
  expect((await take(3, options)).map(({ seq }) => seq)).toEqual([1, 2, 3]);
  expect((await take(3, options)).map(({ seq }) => seq)).toEqual([3, 4, 5]);
});

test("takes a filter and a typed subscription of the caller's own", async () => {
  const server = await serveCatalogue();
  await server.list("a", calls(1));
  await server.list("b", calls(1));
  const options = { url: server.url, since: "2000-01-01", filter: { sources: ["b"] } };
  const [event] = await take(1, { ...options, subscription: FollowSnapshotsDocument });
  expect(event.snapshot.document).toMatchObject({ id: "b:0", titles: { en: "Call 0" } });
  const withoutCursor = "subscription { changes { cursor } }";
  await expect(take(1, { ...options, subscription: withoutCursor })).rejects.toThrow("must declare $after");
});

test("throws the server's code for a request that cannot succeed", async () => {
  const { url } = await serveCatalogue();
  const since = "2000-01-01";
  await expect(take(1, { url, after: "nonsense" })).rejects.toMatchObject({ code: "INVALID_CURSOR" });
  await expect(take(1, { url, since: "yesterday" })).rejects.toMatchObject({ code: "INVALID_PARAMETER" });
  await expect(take(1, { url, since, key: "wrong" })).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  const subscription = "subscription ($after: String) { changes(after: $after) { nope } }";
  await expect(take(1, { url, subscription })).rejects.toMatchObject({ code: "INVALID_PARAMETER" });
});
