import { expect, test, vi } from "vitest";
import { LIMITS } from "../../src/access/limits.ts";
import { ADMIN_KEY, startTidemark } from "../support/tidemark.ts";
import { keyOn, openSocket, send } from "./callers.ts";

test("wrong keys are logged and throttled by address, and right ones go on working", async () => {
  const t = await startTidemark({ env: { TIDEMARK_TRUSTED_PROXY: "loopback", TIDEMARK_METRICS_KEY: "metrics-key" } });
  const warn = vi.spyOn(t.server.node.log, "warn");
  const stored = await keyOn(t);
  const from = (address: string, key: string) => ({ "x-forwarded-for": address, authorization: `Bearer ${key}` });
  const status = async (address: string, key: string) =>
    (await send(t.url, { query: "{ viewer { plan } }" }, from(address, key))).status;
  const scrape = async (address: string, key: string) =>
    (await fetch(new URL("/metrics", t.url), { headers: from(address, key) })).status;
  const [office, guesser, elsewhere] = ["192.0.2.1", "192.0.2.2", "192.0.2.3"];

  expect(await status(office, ADMIN_KEY)).toBe(200);
  for (const address of [office, guesser]) {
    for (let guess = 0; guess < LIMITS.wrongKeys; guess++) expect(await status(address, `guess-${guess}`)).toBe(401);
  }
  const refused = await send(t.url, { query: "{ viewer { plan } }" }, from(guesser, "another"));
  expect(refused).toMatchObject({ status: 429, error: { code: "RATE_LIMITED", retryAfter: expect.any(Number) } });
  const socket = await openSocket(t.url, { authorization: "Bearer another" }, { "x-forwarded-for": guesser });
  expect((await socket.closed).reason).toMatch(/^RATE_LIMITED/);

  // A right guess looks like a wrong one.
  expect([await status(guesser, ADMIN_KEY), await scrape(guesser, "metrics-key")]).toEqual([429, 429]);
  expect([await status(guesser, stored.key), await status(office, ADMIN_KEY)]).toEqual([200, 200]);
  expect([await status(elsewhere, "another"), await scrape(elsewhere, "metrics-key")]).toEqual([401, 200]);

  expect(warn.mock.calls.filter(([fields]: any) => fields.address === guesser).map(([, message]) => message)).toEqual([
    "wrong key",
    "too many wrong keys; the address is throttled",
  ]);
  expect(JSON.stringify(warn.mock.calls)).not.toMatch(/guess-|another/);
});
