import { gzipSync } from "node:zlib";
import express from "express";
import { afterAll, beforeAll, expect, test } from "vitest";
import { keyOn, send } from "../access/callers.ts";
import { call, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { exchange, sseClient, urlOf } from "./clients.ts";
import { mount } from "./mounted.ts";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
});
afterAll(() => t.close());

const query = "{ __typename }";
const data = { __typename: "Query" };
const options = { limit: "20mb", type: "application/json" };

test.each(["/", "/api/v2", "/health"])("the handler answers at %s", async (path) => {
  const url = await mount(t, path);
  expect((await send(url, { query })).data).toEqual(data);
  expect(JSON.parse(String((await exchange(urlOf(url, { query }))).body))).toEqual({ data });
  expect(String((await exchange(url, { accept: "text/html" })).body)).toContain("<title>Tidemark</title>");
});

test.each(["json", "text", "raw"] as const)(
  "a body that express.%s() has read is used, within the limits",
  async (kind) => {
    const url = await mount(t, "/api", express[kind](options));
    expect((await send(url, { query })).data).toEqual(data);
    expect((await send(url, {})).error.code).toBe("INVALID_PARAMETER");
    const padded = (bytes: number) => ({ query, variables: { padding: "x".repeat(bytes) } });
    for (const headers of [{}, { "transfer-encoding": "chunked" }]) {
      expect(await send(url, padded(1_000_000), headers)).toMatchObject({
        status: 413,
        error: { code: "TOO_COMPLEX" },
      });
    }
    const headers = { "content-type": "application/json", "content-encoding": "gzip" };
    expect(
      (await fetch(url, { method: "POST", headers, body: gzipSync(JSON.stringify(padded(1_000_000))) })).status,
    ).toBe(413);
    const caller = await keyOn(t, { requestsPerMinute: 5 });
    await send(url, padded(900_000), caller.headers);
    expect((await send(url, { query }, caller.headers)).status).toBe(429);
  },
);

test("a form that middleware has read is still refused, and a body that is gone is named", async () => {
  const form = { "content-type": "application/x-www-form-urlencoded" };
  expect((await send(await mount(t, "/api", express.urlencoded()), `query=${query}`, form)).status).toBe(415);
  const url = await mount(t, "/api", (request, _response, next) => void request.resume().on("end", next));
  expect((await send(url, { query })).error.message).toContain("before Tidemark");
});

test("subscriptions work behind express.json()", async () => {
  const after = await t.latestCursor();
  const events = sseClient(await mount(t, "/api", express.json())).iterate({
    query: `subscription { changes(after: "${after}") { subjectId } }`,
  });
  await t.import([call("1")]);
  expect((await events.next()).value).toEqual({ data: { changes: { subjectId: "test:1" } } });
});
