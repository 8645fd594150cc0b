import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import express from "express";
import Fastify from "fastify";
import { expect, onTestFinished, test, vi } from "vitest";
import WebSocket, { WebSocketServer } from "ws";
import { type Config, createTidemark, readSettings, type Tidemark, TidemarkError } from "../../src/server/index.ts";
import { openSocket, send } from "../access/callers.ts";
import { copyMigratedDatabase } from "../support/postgres.ts";
import { ADMIN_KEY, eventually } from "../support/tidemark.ts";

const ME = { query: "{ me }" };

async function mount(config: Config = {}, hostOf = ({ handler }: Tidemark): RequestListener => handler) {
  const { env, drop } = await copyMigratedDatabase();
  onTestFinished(drop);
  const tidemark = await createTidemark({
    extend: (builder) =>
      builder.queryField("me", (t) =>
        t.string({
          feature: "none",
          resolve: (_root, _args, { caller }) => `${caller.id} ${caller.plan} ${JSON.stringify(caller.claims)}`,
        }),
      ),
    ...config,
    settings: { ...readSettings(env), adminKey: ADMIN_KEY, logLevel: "silent", ...config.settings },
  });
  const server = createServer(hostOf(tidemark)).on("upgrade", tidemark.upgrade);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    await tidemark.close();
    server.close().closeAllConnections();
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { tidemark, server, origin, url: `${origin}/graphql` };
}

const textAt = async (url: string) => (await fetch(url)).text();
const own = (_request, response) => response.send("the application's");

test.each([
  ["by Express", undefined, "/api"],
  ["by basePath", "/api", "/"],
  ["by both", "/api/", "/api"],
])("under a prefix %s, beside the application's routes and sockets", async (_how, basePath, prefix) => {
  const { tidemark, server, origin } = await mount({ basePath }, ({ handler }) =>
    express().use(prefix, handler).use(own),
  );
  const chat = new WebSocketServer({ noServer: true });
  server.on("upgrade", (request, socket, head) => {
    if (request.url === "/chat")
      chat.handleUpgrade(request, socket, head, (peer) => peer.on("message", () => peer.send("hi")));
  });
  const url = `${origin}/api/graphql`;
  expect((await send(url, ME)).data).toEqual({ me: "null free {}" });
  const socket = await openSocket(url, {});
  expect((await socket.ask(ME)).data).toEqual({ me: "null free {}" });
  expect(await textAt(`${origin}/api/readyz`)).toBe("ready\n");
  const page = await fetch(`${origin}/api?q=a`);
  expect([page.url, await page.text()]).toEqual([`${origin}/api/?q=a`, expect.stringContaining("explorer/main.js")]);
  for (const path of ["/", "/graphql", "/healthz", "/api/users", "/apiary", "/api/explorer/mine", "/api/graphql/x"]) {
    expect(await textAt(origin + path), path).toBe("the application's");
  }

  const peer = new WebSocket(`${origin.replace("http", "ws")}/chat`);
  onTestFinished(() => peer.terminate());
  await once(peer, "open");
  await tidemark.close();
  expect((await socket.closed).code).toBe(1001);
  expect(await send(url, ME)).toMatchObject({ status: 503, error: { code: "UNAVAILABLE" } });
  peer.send("still there?");
  expect(String((await once(peer, "message"))[0])).toBe("hi");
});

test("at an application's root it leaves the home page alone, and an upgrade that nobody takes is refused", async () => {
  const { origin, url } = await mount({}, ({ handler }) => express().use(handler).use(own));
  expect(await textAt(origin)).toBe("the application's");
  expect((await send(url, ME)).status).toBe(200);
  await expect(openSocket(`${origin}/other`)).rejects.toThrow(/404/);
});

test("mounted, nobody gets the plan local, any host name is answered, and other origins are refused", async () => {
  const { url } = await mount();
  expect((await send(url, ME)).data).toEqual({ me: "null free {}" });
  const site = { host: "shop.example", origin: "https://shop.example" };
  expect((await send(url, ME, site)).data).toEqual({ me: "null free {}" });
  const other = { ...site, origin: "https://other.example" };
  expect((await send(url, ME, other)).error).toMatchObject({ feature: "origin" });
  await expect(openSocket(url, {}, other)).rejects.toThrow(/403/);
  await expect(mount({ settings: { adminKey: "short" } })).rejects.toThrow(/at least 16/);
  await expect(createTidemark({ setings: {} } as Config)).rejects.toThrow(/Unknown option "setings"/);
});

test("behind express.json(), plugins run, and close ends an event stream", async () => {
  const onExecute = vi.fn();
  const { tidemark, url } = await mount(
    { plugins: [{ onExecute }], settings: { anonymousPlan: "pro" } },
    ({ handler }) => express().use(express.json()).all("/graphql", handler),
  );
  expect((await send(url, ME)).data).toEqual({ me: "null pro {}" });
  expect(onExecute).toHaveBeenCalledOnce();
  const stream = await fetch(`${url}?query=subscription{changes{seq}}`, { headers: { accept: "text/event-stream" } });
  await tidemark.close();
  expect(await stream.text()).toContain("UNAVAILABLE");
});

test("close ends an event stream whose subscription never starts", async () => {
  const subscribe = vi.fn(() => new Promise<never>(() => {}));
  const { tidemark, url } = await mount({
    extend: (builder) =>
      builder.subscriptionField("stuck", (t) => t.int({ feature: "none", subscribe, resolve: () => 1 })),
  });
  const stream = fetch(`${url}?query=subscription{stuck}`, { headers: { accept: "text/event-stream" } });
  await eventually(() => expect(subscribe).toHaveBeenCalled());
  await tidemark.close();
  expect(await (await stream).text()).toContain("UNAVAILABLE");
});

test("in Fastify, it answers from a hook and leaves other routes to the application", async () => {
  const app = Fastify().get("/own", () => "the application's");
  const { origin, url } = await mount({}, ({ handler }) => {
    app.addHook("onRequest", (request, reply, done) => handler(request.raw, reply.raw, done));
    return app.routing;
  });
  await app.ready();
  expect((await send(url, ME)).data).toEqual({ me: "null free {}" });
  expect(await textAt(`${origin}/own`)).toBe("the application's");
});

test("close lets a running request finish", async () => {
  let finish: ((answer: number) => void) | undefined;
  const { tidemark, url } = await mount({
    extend: (builder) =>
      builder.queryField("slow", (t) =>
        t.int({ feature: "none", resolve: () => new Promise<number>((resolve) => (finish = resolve)) }),
      ),
  });
  const reply = send(url, { query: "{ slow }" });
  await eventually(() => expect(finish).toBeDefined());
  const onClosed = vi.fn();
  const closing = tidemark.close().then(onClosed);
  await eventually(async () => expect((await send(url, { query: "{ __typename }" })).status).toBe(503));
  expect(onClosed).not.toHaveBeenCalled();
  finish!(7);
  expect((await reply).data).toEqual({ slow: 7 });
  await closing;
});

test("what authenticate gives or throws decides, by HTTP and on a socket", async () => {
  const answers = {
    user: () => ({ id: "ada", plan: "pro", claims: { tenant: "acme" } }),
    plain: () => ({ id: "bob" }),
    gold: () => ({ id: "ada", plan: "gold" }),
    admin: () => ({ id: "ada", plan: "admin" }),
    nameless: () => ({ plan: "pro" }),
    unstorable: () => ({ id: "a\0" }),
    broken: () => Promise.reject(new Error("a secret")),
    banned: () => Promise.reject(new TidemarkError("FORBIDDEN", "Banned.")),
  };
  const { url } = await mount({ authenticate: ({ headers }) => answers[headers.get("authorization")!]?.() ?? null });
  for (const [authorization, me] of Object.entries({
    user: 'ada pro {"tenant":"acme"}',
    plain: "bob free {}",
    [`Bearer ${ADMIN_KEY}`]: "null admin {}",
    "": "null free {}",
  })) {
    expect((await send(url, ME, { authorization })).data).toEqual({ me });
    expect((await (await openSocket(url, { Authorization: authorization })).ask(ME)).data).toEqual({ me });
  }
  for (const authorization of ["gold", "admin", "nameless", "unstorable", "broken", "banned", "a wrong key"]) {
    const code = authorization === "banned" ? "FORBIDDEN" : "UNAUTHENTICATED";
    const { error } = await send(url, ME, { authorization });
    expect(error, authorization).toEqual({ code, message: expect.not.stringContaining("secret") });
    expect((await (await openSocket(url, { authorization })).closed).reason).toMatch(code);
  }
  expect((await (await openSocket(url, { authorization: "a\n€" })).closed).reason).toMatch("UNAUTHENTICATED");
});

test("a page on another origin acts as the visiting user only if its origin is listed by name", async () => {
  const { url, origin } = await mount({
    settings: { allowedOrigins: ["*", "https://app.example/"] },
    authenticate({ headers, raw }) {
      const id =
        headers.get("cookie") ?? raw?.headers.cookie ?? headers.get("x-forwarded-user") ?? headers.get("authorization");
      return id ? { id } : null;
    },
  });
  const sent = { cookie: "ada", "x-forwarded-user": "ada" };
  for (const [page, id] of [
    [{ origin }, "ada"],
    [{ origin: "https://app.example" }, "ada"],
    [{ origin: "https://other.example" }, "null"],
    [{ origin: "null" }, "null"],
    [{ "sec-fetch-site": "cross-site" }, "null"],
    [{ origin: "https://other.example", authorization: "its own" }, "its own"],
  ] as const) {
    const data = { me: `${id} free {}` };
    expect((await send(url, ME, { ...sent, ...page })).data).toEqual(data);
    expect((await (await openSocket(url, {}, { ...sent, ...page })).ask(ME)).data).toEqual(data);
  }
  const basic = { origin: "https://other.example", authorization: "Basic YWRhOmE=" };
  expect((await (await openSocket(url, {}, basic)).closed).reason).toMatch("UNAUTHENTICATED");
});

test("a socket ends once authenticate no longer accepts it, and its user's other sockets stay", async () => {
  const user = { id: "ada", claims: { tenant: "acme" } };
  const answers: Record<string, () => any> = { out: () => user, moved: () => user, down: () => user, slow: () => user };
  const askedAt: number[] = [];
  const { url } = await mount({
    settings: { reauthenticateMs: 2_000 },
    authenticate({ headers }) {
      if (headers.get("cookie") === "down") askedAt.push(performance.now());
      return answers[headers.get("cookie")!]!();
    },
  });
  const [slow, down, out, moved] = await Promise.all(
    ["slow", "down", "out", "moved"].map((cookie) => openSocket(url, {}, { cookie })),
  );
  answers.out = () => null;
  answers.moved = () => ({ ...user, claims: { tenant: "other" } });
  answers.down = () => Promise.reject(new TidemarkError("UNAVAILABLE", "The store is down."));
  answers.slow = () => new Promise(() => {});
  expect(await out!.closed).toEqual({ code: 4403, reason: "UNAUTHENTICATED: This user is no longer signed in." });
  expect(await moved!.closed).toMatchObject({ code: 1013, reason: expect.stringContaining("claims") });
  await eventually(() => expect(askedAt.length).toBeGreaterThan(2));
  expect(askedAt[2]! - askedAt[1]!).toBeGreaterThan(1_900);
  for (const open of [down, slow]) expect((await open!.ask(ME)).data.me).toMatch(/^ada/);
});
