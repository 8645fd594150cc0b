import { auditServer } from "graphql-http";
import { expect, test } from "vitest";
import { setPlan } from "../../src/access/plans.ts";
import { startNode } from "../../src/server/node.ts";
import { OriginPolicy } from "../../src/server/origin-policy.ts";
import { readSettings } from "../../src/settings.ts";
import { ADMIN_KEY, startTidemark } from "../support/tidemark.ts";
import { keyOn, openSocket, send } from "./callers.ts";

const query = "{ viewer { plan } }";
const write = { query: `mutation { importRecords(source: "a", records: []) { created } }` };
const admin = { authorization: `Bearer ${ADMIN_KEY}` };

/** The plan that some headers get, or the status that refuses them: the same by HTTP and by WebSocket. */
async function planFor(url: string, headers: Record<string, string> = {}) {
  const { status, data } = await send(url, { query }, headers);
  const bySocket = await openSocket(url, {}, headers).then(
    async ({ ask }) => (await ask({ query })).data.viewer.plan,
    (error) => Number(/\d{3}/.exec(error.message)),
  );
  expect(bySocket).toBe(data?.viewer.plan ?? status);
  return bySocket;
}

test("passes graphql-http's audit", async () => {
  const results = await auditServer({ url: (await startTidemark()).url });
  expect(results.length).toBeGreaterThan(50);
  expect(results.filter(({ status }) => status !== "ok").map(({ name }) => name)).toEqual([]);
});

test("without a key, only a direct caller of a server on loopback gets every feature", async () => {
  const { url } = await startTidemark();
  expect(await planFor(url)).toBe("local");
  for (const name of ["x-forwarded-for", "forwarded", "x-real-ip", "via", "x-forwarded-proto", "cf-connecting-ip"]) {
    expect(await planFor(url, { [name]: "127.0.0.1" }), name).toBe("free");
  }
  expect(await planFor(url, { host: "api.example.org", "x-forwarded-for": "192.0.2.1" })).toBe("free");
});

test("a server on a public address has no direct callers, lets any page read, and takes an IPv6 /64 for one address", () => {
  const origins = new OriginPolicy(readSettings({ HOST: "0.0.0.0" }));
  const from = (remoteAddress: string, headers = {}): any => ({
    headers: { host: "localhost", ...headers },
    socket: { remoteAddress },
  });
  expect(origins.credentialsOf(from("127.0.0.1"), undefined).isLocal).toBe(false);
  expect(origins.credentialsOf(from("2001:db8:1:2:3:4:5:6"), undefined).address).toBe("2001:db8:1:2::/64");
  expect(origins.credentialsOf(from("::ffff:192.0.2.1"), undefined).address).toBe("192.0.2.1");
  expect(origins.admit(from("192.0.2.1", { origin: "https://a.example" }))).toBe("https://a.example");
  expect(origins.anonymousAccess).toMatch(/^the plan free/);
});

test("TIDEMARK_ANONYMOUS_PLAN applies to every caller without a key", async () => {
  const t = await startTidemark({ env: { TIDEMARK_ANONYMOUS_PLAN: "developer" } });
  expect(await planFor(t.url)).toBe("developer");
  const { url } = await startTidemark({ env: { ...t.env, TIDEMARK_ANONYMOUS_PLAN: "none" } });
  expect(await send(url, { query })).toMatchObject({ status: 401, error: { code: "UNAUTHENTICATED" } });
  expect((await (await openSocket(url, {})).closed).code).toBe(4403);
  expect(await planFor(url, (await keyOn(t, "pro")).headers)).toBe("pro");
  expect((await send(url, undefined, { accept: "text/html" }, "GET")).status).toBe(200);
});

test.each([
  ["", [200, 429, 429, 429]],
  ["loopback", [200, 200, 429, 429]],
])("with TIDEMARK_TRUSTED_PROXY=%s, a caller cannot choose its own address", async (proxy, expected) => {
  const t = await startTidemark({ env: { TIDEMARK_TRUSTED_PROXY: proxy } });
  await setPlan(t.db, "free", { requestsPerMinute: 1 });
  const statuses = [];
  for (const chain of ["192.0.2.1", "192.0.2.2", "192.0.2.9, 192.0.2.1", "192.0.2.2:4711"]) {
    statuses.push((await send(t.url, { query }, { "x-forwarded-for": chain })).status);
  }
  expect(statuses).toEqual(expected);
});

test("a page on another origin, or on a name rebound to loopback, cannot read", async () => {
  const { url } = await startTidemark();
  expect(await planFor(url, { origin: new URL(url).origin })).toBe("local");
  for (const origin of ["https://other.example", "http://localhost:1", "null"])
    expect(await planFor(url, { origin })).toBe(403);
  const rebound = { host: "rebound.example:4000", "x-forwarded-for": "192.0.2.1" };
  expect(await planFor(url, { host: rebound.host })).toBe(403);
  expect(await planFor(url, { ...rebound, origin: `http://${rebound.host}` })).toBe(403);
  expect((await send(`${url}?query={__typename}`, undefined, rebound, "GET")).error.code).toBe("FORBIDDEN");
});

test("an allowed origin reads, and cannot write even with an admin key", async () => {
  const origin = "https://app.example";
  const { url } = await startTidemark({ env: { TIDEMARK_ALLOWED_ORIGINS: "https://App.example/, https://b.example" } });
  const preflight = await send(
    url,
    undefined,
    { origin, "access-control-request-headers": "authorization" },
    "OPTIONS",
  );
  expect(preflight).toMatchObject({ status: 204, headers: { "access-control-allow-headers": "authorization" } });
  expect((await send(url, { query }, { origin })).headers["access-control-allow-origin"]).toBe(origin);
  expect([await planFor(url, { origin }), await planFor(url, { origin: `${origin}.org` })]).toEqual(["local", 403]);
  const refused = { error: { code: "FORBIDDEN", feature: "origin" } };
  expect(await send(url, write, { ...admin, origin })).toMatchObject(refused);
  expect(await (await openSocket(url, admin, { origin })).ask(write)).toMatchObject(refused);
  expect((await send(url, write, { ...admin, "content-type": "text/plain" })).status).toBe(415);
  expect((await send(url, write, { ...admin, origin: new URL(url).origin })).error).toBeUndefined();
});

test("no shared cache may keep the answer to a GET", async () => {
  const { url } = await startTidemark();
  const reply = await send(`${url}?query=${encodeURIComponent(query)}`, undefined, { "x-api-key": ADMIN_KEY }, "GET");
  expect(reply).toMatchObject({
    data: { viewer: { plan: "admin" } },
    headers: { "cache-control": "private, no-cache" },
  });
});

test("a mistyped setting stops the start, and is named", async () => {
  const t = await startTidemark();
  for (const [name, value] of Object.entries({ TIDEMARK_ANONYMOUS_PLAN: "gold", TIDEMARK_TRUSTED_PROXY: "yes" })) {
    const db = Object.create(t.db, { settings: { value: readSettings({ ...t.env, [name]: value }) } });
    await expect(startNode(db, t.server.node.log)).rejects.toThrow(name);
  }
  expect(() => readSettings({ TIDEMARK_ALLOWED_ORIGINS: "app.example" })).toThrow("TIDEMARK_ALLOWED_ORIGINS");
});
