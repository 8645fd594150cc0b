import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../src/access/limits.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { keyOn, openSocket } from "./callers.ts";

const RESPONSE_BYTES = 18_000_000;
const query = `{ subsidy(id: "test:1") { ${Array.from({ length: 20 }, (_, n) => `a${n}: description`).join(" ")} } }`;

async function start(limits: Partial<Record<keyof typeof LIMITS, number>>) {
  const before = { ...LIMITS };
  Object.assign(LIMITS, limits);
  onTestFinished(() => void Object.assign(LIMITS, before));
  const t = await startTidemark();
  await t.import([call("1", { descriptions: { en: "x".repeat(RESPONSE_BYTES / 20) } })]);
  const { unread } = t.server.node.executor;
  const holds = (responses: number) =>
    eventually(() => expect(Math.round(unread.total / RESPONSE_BYTES)).toBe(responses));
  return { t, holds };
}

/** Sends a request, and reads nothing until `read` is called. That gives the number of bytes that came. */
async function askUnread({ url }: Tidemark, key: string) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").pause();
  onTestFinished(() => void socket.destroy());
  const body = JSON.stringify({ query });
  const head = `POST /graphql HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer ${key}`;
  socket.write(`${head}\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
  await once(socket, "connect");
  return {
    async read() {
      socket.on("error", () => {}).resume();
      await new Promise((closed) => socket.on("close", closed));
      return socket.bytesRead;
    },
  };
}

const times = <Result>(count: number, make: () => Promise<Result>) => Promise.all(Array.from({ length: count }, make));

test("unread responses are bounded for each caller and for the node, and all arrive once they are read", async () => {
  const { t, holds } = await start({ unreadBytesPerCaller: 30_000_000, unreadBytesPerNode: 45_000_000 });
  const [first, second, third] = [await keyOn(t), await keyOn(t), await keyOn(t)];
  const readers = await times(5, () => askUnread(t, first.key));
  await holds(2);
  expect((await second.query(query)).subsidy.a19).toHaveLength(RESPONSE_BYTES / 20);
  await holds(2);
  readers.push(...(await times(3, () => askUnread(t, second.key))));
  await holds(3);
  expect(await third.query("{ subsidies { totalCount } }")).toEqual({ subsidies: { totalCount: 1 } });
  await holds(3);
  for (const bytes of await Promise.all(readers.map(({ read }) => read())))
    expect(bytes).toBeGreaterThan(RESPONSE_BYTES);
  await holds(0);
});

test("a reader that has stopped is dropped", async () => {
  const { t, holds } = await start({ unreadMs: 1_500 });
  const reader = await askUnread(t, (await keyOn(t)).key);
  await holds(1);
  await holds(0);
  expect(await reader.read()).toBeLessThan(RESPONSE_BYTES);
});

test("results on a socket are bounded in the same way", async () => {
  const { t, holds } = await start({ unreadBytesPerCaller: 30_000_000 });
  const { socket, start: ask, messages } = await openSocket(t.url, (await keyOn(t)).headers);
  socket.pause();
  for (let count = 0; count < 5; count++) ask({ query });
  await holds(2);
  await t.query("{ subsidies { totalCount } }");
  await holds(2);
  socket.resume();
  await eventually(() => expect(messages.filter(({ type }) => type === "complete")).toHaveLength(5));
  expect(messages.filter(({ payload }) => payload?.data?.subsidy.a19)).toHaveLength(5);
  await holds(0);
});
