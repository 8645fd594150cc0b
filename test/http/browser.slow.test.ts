import { once } from "node:events";
import express from "express";
import { expect } from "vitest";
import { expectText, test, visit } from "../browser/browser.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { urlOf } from "./clients.ts";
import { mount } from "./mounted.ts";

const query = "subscription { changes { subjectId } }";

test("a browser's EventSource resumes by itself with no gap or repeat, even before its first event", async () => {
  const t = await startTidemark();
  await t.import([call("earlier")]);
  await t.sql("SELECT 1");
  const streams: express.Request[] = [];
  const url = await mount(t, "/api", (request, response, next) => {
    if (request.path === "/page") return void response.type("html").end();
    streams.push(request);
    next();
  });
  const page = await visit({ url }, "/api/page");
  await page.evaluate(`new Promise((opened) => {
    window.seen = [];
    const source = new EventSource(${JSON.stringify(urlOf(url, { query }))});
    source.addEventListener("next", ({ data }) => seen.push(JSON.parse(data).data.changes.subjectId));
    source.onopen = () => opened();
  })`);
  const expected: string[] = [];
  for (const id of ["first", "second"]) {
    await once(streams.at(-1)!.socket.end(), "close");
    await t.import([call(id)]);
    expected.push(`test:${id}`);
    await expect.poll(() => page.evaluate("seen")).toEqual(expected);
  }
  expect(streams.map(({ headers }) => "last-event-id" in headers)).toEqual([false, true, true]);
});

test("GraphiQL, mounted at another path, subscribes there", async () => {
  const t = await startTidemark();
  const after = await t.latestCursor();
  await t.import([call("1")]);
  const url = await mount(t, "/api/v2", express.json());
  const page = await visit({ url }, urlOf(url, { query: query.replace("changes", `changes(after: "${after}")`) }));
  await expectText(page.locator(".graphiql-query-editor")).toContain(after);
  await page.locator(".graphiql-execute-button").click();
  await expectText(page.locator(".result-window")).toContain("test:1");
});
