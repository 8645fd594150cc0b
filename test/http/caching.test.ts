import { hash } from "node:crypto";
import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { Client, fetchExchange } from "@urql/core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PersistedQueries } from "../../src/server/http/persisted-queries.ts";
import { keyOn, send } from "../access/callers.ts";
import { call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { exchange, urlOf } from "./clients.ts";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
  await t.import([call("1"), call("long", { descriptions: { en: "Some invented words, é. ".repeat(20_000) } })]);
});
afterAll(() => t.close());

const sha256 = (query: string) => hash("sha256", query);
const named = (query: string) => ({ persistedQuery: { version: 1, sha256Hash: sha256(query) } });
const get = (query: string, headers?: object) => exchange(urlOf(t.url, { query }), headers);

describe("persisted queries", () => {
  test.each([
    ["GET", ["GET hash", "POST text", "GET hash"]],
    ["POST", ["POST hash", "POST text", "POST hash"]],
  ])("Apollo sends a query's text once, and then its hash by %s", async (method, expected) => {
    const requests: string[] = [];
    const http = new HttpLink({
      uri: t.url,
      fetch(url, init) {
        requests.push(`${init?.method} ${`${url}${init?.body}`.includes("subsidy") ? "text" : "hash"}`);
        return fetch(url, init);
      },
    });
    const link = new PersistedQueryLink({ sha256, useGETForHashedQueries: method === "GET" }).concat(http);
    const client = new ApolloClient({ link, cache: new InMemoryCache() });
    const query = gql(`query By${method}($id: ID!) { subsidy(id: $id) { title } }`);
    for (const id of ["1", "long"]) {
      const { data } = await client.query({ query, variables: { id: `test:${id}` } });
      expect(data).toMatchObject({ subsidy: { title: `Call ${id}` } });
    }
    expect(requests).toEqual(expected);
  });

  test("a hash is checked, and gives no right that its text would not", async () => {
    const query = "{ viewer { plan } }";
    const extensions = named(query);
    for (const body of [
      { query: "{ __typename }", extensions },
      { query: "{ __typename } # \ud800", extensions: named("{ __typename } # \ufffd") },
      { query, extensions: { persistedQuery: { ...extensions.persistedQuery, version: 2 } } },
      { extensions: { persistedQuery: { version: 1, sha256Hash: {} } } },
    ]) {
      expect(await send(t.url, body)).toMatchObject({ status: 400, error: { code: "INVALID_PARAMETER" } });
    }
    const miss = await exchange(urlOf(t.url, { extensions }));
    expect([miss.status, miss.headers["cache-control"], miss.headers.etag]).toEqual([200, "no-store", undefined]);
    expect(String(miss.body)).toContain("PERSISTED_QUERY_NOT_FOUND");
    await send(t.url, { query, extensions });
    const caller = await keyOn(t);
    expect((await send(t.url, { extensions }, caller.headers)).data.viewer.plan).toBe(caller.plan);
    const write = `mutation { removeRecord(id: "test:1") { version } }`;
    expect((await send(t.url, { query: write, extensions: named(write) })).status).toBe(403);
    expect((await exchange(urlOf(t.url, { extensions: named(write) }))).status).toBe(405);
  });

  test("their memory is bounded", () => {
    const persisted = new PersistedQueries();
    const queries = Array.from({ length: 100 }, (_, n) => `{ a${n} }`.padEnd(100_000));
    for (const query of queries) persisted.register({ query, extensions: named(query) });
    const known = queries.filter((query) => persisted.filled({ extensions: named(query) }).query);
    expect(known).toEqual(queries.slice(21));
  });
});

describe("ETags", () => {
  const query = `{ subsidy(id: "test:1") { title issuer } }`;

  test("a GET gives 304 until its answer changes", async () => {
    const { headers } = await get(query);
    expect(headers).toMatchObject({ "cache-control": "private, no-cache", etag: expect.stringMatching(/^W\/"/) });
    expect(headers.vary?.split(", ")).toEqual(expect.arrayContaining(["authorization", "x-api-key", "cookie"]));
    const condition = { "if-none-match": `"other", ${headers.etag}` };
    const same = await get(query, condition);
    expect([same.status, same.body.length]).toEqual([304, 0]);
    expect(same.headers).toMatchObject({
      etag: headers.etag,
      vary: headers.vary,
      "cache-control": "private, no-cache",
    });
    expect((await exchange(t.url, condition, { query })).headers.etag).toBeUndefined();
    await t.import([call("1", { issuer: "Changed" })]);
    await eventually(async () => expect(String((await get(query, condition)).body)).toContain("Changed"));
  });

  test("no two callers share one, and a 304 counts towards a quota as its 200 would", async () => {
    const plan = { quota: 2n, quotaSeconds: 2 ** 31 - 1 };
    const [first, second] = [await keyOn(t, plan), await keyOn(t, plan)];
    const condition = { "if-none-match": (await get(query, first.headers)).headers.etag };
    const statusFor = async (headers: object) => (await get(query, { ...headers, ...condition })).status;
    expect(await statusFor(second.headers)).toBe(200);
    expect(await statusFor({ authorization: "Bearer wrong" })).toBe(401);
    expect([await statusFor(first.headers), await statusFor(first.headers)]).toEqual([304, 429]);
  });

  test.each(["{ nothing }", `{ __typename subsidy(id: "test:1") { versions(after: "bad") { totalCount } } }`])(
    "a response with errors has none: %s",
    async (failing) => {
      const { status, headers, body } = await get(failing, { "if-none-match": "*" });
      expect(String(body)).toContain('"errors"');
      expect([status, headers.etag, headers["cache-control"]]).toEqual([200, undefined, "no-store"]);
    },
  );

  test("urql, which asks by GET and accepts event streams too, gets JSON with an ETag", async () => {
    let headers: Headers | undefined;
    const watching: typeof fetch = async (...args) => {
      const response = await fetch(...args);
      headers = response.headers;
      return response;
    };
    const client = new Client({ url: t.url, exchanges: [fetchExchange], fetch: watching });
    expect((await client.query(query, {})).data.subsidy.title).toBe("Call 1");
    expect(headers?.get("etag")).toMatch(/^W\//);
  });
});

describe("compression", () => {
  const query = `{ subsidy(id: "test:long") { description } }`;
  const viaProxy = async (accepted: string) => ({
    ...(await keyOn(t)).headers,
    via: "1.1 proxy",
    "accept-encoding": accepted,
  });
  const unpacked = ({ headers, body }: Awaited<ReturnType<typeof exchange>>) =>
    String(({ br: brotliDecompressSync, gzip: gunzipSync }[headers["content-encoding"] as string] ?? String)(body));

  test.each([
    ["gzip, deflate", "gzip"],
    ["gzip, deflate, br, zstd", "br"],
    ["br;q=0.5, GZIP ; q=0.8", "gzip"],
    ["*", "br"],
    ["*, br;q=0", "gzip"],
    ["gzip;q=0", undefined],
    ["gzip;q=0.5, identity", undefined],
    ["deflate", undefined],
  ])("Accept-Encoding: %s gives %s", async (accepted, encoding) => {
    const plain = String((await get(query)).body);
    const reply = await exchange(t.url, await viaProxy(accepted), { query });
    expect(reply.headers["content-encoding"]).toBe(encoding);
    expect(reply.headers["content-length"]).toBe(String(reply.body.length));
    expect(unpacked(reply) === plain).toBe(true);
  });

  test("a small response, and any for a direct caller on this machine, is sent as it is", async () => {
    expect((await get("{ __typename }", await viaProxy("gzip"))).headers["content-encoding"]).toBeUndefined();
    expect((await get(query, { "accept-encoding": "gzip" })).headers["content-encoding"]).toBeUndefined();
  });

  test("an ETag holds for every encoding", async () => {
    const headers = await viaProxy("gzip");
    const { etag, vary } = (await get(query, headers)).headers;
    expect(vary).toContain("accept-encoding");
    for (const accepted of ["br", "identity"]) {
      const reply = await get(query, { ...headers, "accept-encoding": accepted, "if-none-match": etag });
      expect([reply.status, reply.headers["content-encoding"]]).toEqual([304, undefined]);
    }
  });

  test("many responses at once all arrive whole", async () => {
    const [plain, headers] = [String((await get(query)).body), await viaProxy("gzip")];
    const replies = await Promise.all(Array.from({ length: 40 }, () => get(query, headers)));
    expect(replies.filter((reply) => unpacked(reply) === plain)).toHaveLength(40);
  });
});
