import { expect, test } from "vitest";
import { startTidemark } from "../support/tidemark.ts";

test("the explorer's files come with a strict policy, and nothing else comes from their folder", async () => {
  const { url } = await startTidemark();
  const get = (path: string, init?: RequestInit) => fetch(new URL(path, url), init);
  const { headers } = await get("/");
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  expect((await get("/", { headers: { "if-none-match": headers.get("etag") ?? "" } })).status).toBe(304);
  const remote = await get("/explorer/main.js", {
    headers: { "x-forwarded-for": "192.0.2.1", "accept-encoding": "gzip" },
  });
  expect(remote.headers.get("content-encoding")).toBe("gzip");
  expect(await remote.text()).toBe(await (await get("/explorer/main.js")).text());
  expect((await get("/", { method: "POST" })).status).toBe(405);
  expect(await (await get("/explorer/licenses.txt")).text()).toContain("preact");
  for (const path of ["bundle.ts", "..%2fsettings.ts"]) expect((await get(`/explorer/${path}`)).status).toBe(404);
});
