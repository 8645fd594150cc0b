import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { expect, onTestFinished, test, vi } from "vitest";
import { setPlan } from "../../src/access/plans.ts";
import { openDatabase } from "../../src/db/database.ts";
import type { Extend } from "../../src/server/index.ts";
import { startServer } from "../../src/server/server.ts";
import { readSettings } from "../../src/settings.ts";
import { apiAt, call, eventually, startTidemark } from "../support/tidemark.ts";
import { keyOn, openSocket, send } from "./callers.ts";

const SECRET = "an-invented-secret-for-the-tests-only";
const VIEWER = "{ viewer { plan } }";
const now = () => Math.floor(Date.now() / 1000);

const sign = (claims: object = {}, key: CryptoKey | string = SECRET, header = { alg: "HS256" } as any) =>
  new SignJWT({ sub: "ada", exp: now() + 3_600, ...claims })
    .setProtectedHeader(header)
    .sign(typeof key === "string" ? Buffer.from(key) : key);

const bearing = (token: string) => ({ authorization: `Bearer ${token}` });

/** An issuer's key set on loopback. */
async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const jwk = { ...(await exportJWK(publicKey)), kid: "one" };
  const state = { isUp: true, fetches: 0, keys: [jwk] };
  const server = createServer((request, response) => {
    state.fetches++;
    if (state.isUp) response.end(JSON.stringify({ keys: state.keys }));
    else request.socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const env = { TIDEMARK_JWKS_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/jwks` };
  return { state, env, jwk, sign: (claims = {}, kid = "one") => sign(claims, privateKey, { alg: "ES256", kid }) };
}

function moveClock(ms: number) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  onTestFinished(() => void vi.useRealTimers());
}

test("a token's sub is the caller and its claim plan the plan; it is never an admin, and keys still work", async () => {
  const extend: Extend = (builder) =>
    builder.queryField("me", (t) =>
      t.string({ feature: "none", resolve: (_root, _args, { caller }) => `${caller.id} ${caller.claims.tenant}` }),
    );
  const t = await startTidemark({ env: { TIDEMARK_JWT_SECRET: SECRET }, extend });
  const token = await sign({ plan: "pro", tenant: "acme", isAdmin: true });
  const data = { me: "ada acme", viewer: { plan: "pro" } };
  const query = "{ me viewer { plan } }";
  expect(await apiAt(t.url, token).query(query)).toEqual(data);
  expect((await (await openSocket(t.url, bearing(token))).ask({ query })).data).toEqual(data);
  expect((await apiAt(t.url, token).failure("{ keys { id } }")).feature).toBe("admin");
  expect(await apiAt(t.url, await sign()).query(VIEWER)).toEqual({ viewer: { plan: "free" } });
  expect(await (await keyOn(t, "developer")).query(VIEWER)).toEqual({ viewer: { plan: "developer" } });
});

test("a token that is expired, unsigned, incomplete or meant for others is refused, with the cause", async () => {
  const env = { TIDEMARK_JWT_SECRET: SECRET, TIDEMARK_JWT_ISSUER: "us", TIDEMARK_JWT_AUDIENCE: "api" };
  const t = await startTidemark({ env });
  const good = { iss: "us", aud: ["web", "api"] };
  const but = (claims: object) => sign({ ...good, ...claims });
  expect((await send(t.url, { query: VIEWER }, bearing(await but({})))).status).toBe(200);
  for (const [token, cause] of [
    [await but({ exp: now() - 1 }), /expired/],
    [await but({ exp: now() - 60 }), /expired/],
    [await but({ exp: undefined }), /"exp" is missing/],
    [await but({ nbf: now() + 600 }), /"nbf"/],
    [await but({ sub: undefined }), /"sub" is missing/],
    [await but({ sub: "" }), /"sub"/],
    [await but({ sub: "a\0" }), /"sub"/],
    [await but({ sub: "a".repeat(256) }), /"sub"/],
    [await but({ aud: "other" }), /"aud"/],
    [await but({ aud: undefined }), /"aud"/],
    [await but({ iss: "them" }), /"iss"/],
    [await but({ plan: "admin" }), /plan/],
    [await but({ plan: "a\0" }), /plan/],
    [await but({ plan: ["pro"] }), /"plan"/],
    [await sign(good, `${SECRET}!`), /signature/],
    [await (await startIssuer()).sign(good), /alg/],
    [new UnsecuredJWT({ ...good, sub: "ada", exp: now() + 60 }).encode(), /alg/],
    ["a.b.c", /not valid/],
  ] as const) {
    const error = { code: "UNAUTHENTICATED", message: expect.stringMatching(cause) };
    expect(await send(t.url, { query: VIEWER }, bearing(token))).toMatchObject({ status: 401, error });
    expect((await (await openSocket(t.url, bearing(token))).closed).code).toBe(4403);
  }
});

test("rates, quotas and sockets count by sub, whichever token is sent", async () => {
  const t = await startTidemark({ env: { TIDEMARK_JWT_SECRET: SECRET } });
  await t.import([call("1")]);
  const query = "{ subsidies { nodes { id } } }";
  for (const [plan, limit, code] of [
    ["rate", { requestsPerMinute: 1 }, "RATE_LIMITED"],
    ["quota", { quota: 1n }, "QUOTA_EXCEEDED"],
  ] as const) {
    await setPlan(t.db, plan, { features: ["search"], ...limit });
    const holder = async (sub: string, jti: string) => apiAt(t.url, await sign({ plan, sub: plan + sub, jti }));
    await (await holder("ada", "1")).query(query);
    expect((await (await holder("ada", "2")).failure(query)).code).toBe(code);
    await (await holder("bob", "1")).query(query);
  }
  await setPlan(t.db, "one", { features: [], sockets: 1 });
  await openSocket(t.url, bearing(await sign({ plan: "one", jti: "1" })));
  const second = await openSocket(t.url, bearing(await sign({ plan: "one", jti: "2" })));
  expect((await second.closed).reason).toMatch(/^RATE_LIMITED/);
});

test("a key set verifies a token once, and no token of another family or for any audience", async () => {
  const issuer = await startIssuer();
  const t = await startTidemark({ env: issuer.env });
  const verify = vi.spyOn(crypto.subtle, "verify");
  onTestFinished(() => verify.mockRestore());
  const holder = apiAt(t.url, await issuer.sign());
  for (const _round of [1, 2, 3]) expect(await holder.query(VIEWER)).toEqual({ viewer: { plan: "free" } });
  expect(verify).toHaveBeenCalledTimes(1);
  for (const [token, cause] of [
    [await issuer.sign({ aud: "another service" }), /TIDEMARK_JWT_AUDIENCE/],
    [await issuer.sign({}, "two"), /no applicable key/],
    [await (await startIssuer()).sign(), /signature/],
    [await sign({}, JSON.stringify(issuer.jwk), { alg: "HS256", kid: "one" }), /alg/],
  ] as const) {
    const refusal = { code: "UNAUTHENTICATED", message: expect.stringMatching(cause) };
    expect(await apiAt(t.url, token).failure(VIEWER)).toEqual(refusal);
  }
  expect(issuer.state.fetches).toBe(1);
  issuer.state.keys = [];
  moveClock(16 * 60_000);
  expect((await holder.failure(VIEWER)).code).toBe("UNAUTHENTICATED");
});

test("a key set that is away is UNAVAILABLE, and a socket ends when its token does even then", async () => {
  const issuer = await startIssuer();
  const t = await startTidemark({ env: issuer.env });
  const headers = bearing(await issuer.sign());
  issuer.state.isUp = false;
  expect(await send(t.url, { query: VIEWER }, headers)).toMatchObject({ status: 503, error: { code: "UNAVAILABLE" } });
  issuer.state.isUp = true;
  const socket = await openSocket(t.url, headers);
  Object.assign(issuer.state, { isUp: false, fetches: 0 });
  moveClock(30 * 60_000);
  await eventually(() => expect(issuer.state.fetches).toBeGreaterThan(0));
  expect((await socket.ask({ query: VIEWER })).data).toEqual({ viewer: { plan: "free" } });
  vi.setSystemTime(Date.now() + 31 * 60_000);
  expect(await socket.closed).toEqual({
    code: 4403,
    reason: "UNAUTHENTICATED: This token has expired. Get a new one.",
  });
});

test("settings that would verify tokens wrongly stop the server from starting", async () => {
  const t = await startTidemark();
  for (const [env, cause] of [
    [{ TIDEMARK_JWT_SECRET: SECRET, TIDEMARK_JWKS_URL: t.url }, /not both/],
    [{ TIDEMARK_JWT_AUDIENCE: "api" }, /need TIDEMARK_JWT_SECRET/],
    [{ TIDEMARK_JWT_SECRET: "-----BEGIN PUBLIC KEY-----" }, /not a PEM key/],
    [{ TIDEMARK_JWT_SECRET: "short", TIDEMARK_TRUSTED_PROXY: "loopback" }, /at least 32/],
    [{ TIDEMARK_JWKS_URL: "keys.json" }, /must be a URL/],
  ] as const) {
    const db = await openDatabase(readSettings({ ...t.env, ...env }));
    await expect(startServer(db, t.server.node.log).finally(() => db.close())).rejects.toThrow(cause);
  }
});
