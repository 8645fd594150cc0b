import type { Page } from "playwright-core";
import { expect } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";
import { expectText, test, visit } from "./browser.ts";

async function run(page: Page, operation: string) {
  await expectText(page.locator(".graphiql-query-editor")).toContain(operation);
  await page.locator(".graphiql-execute-button").click();
  return page.locator(".result-window");
}

test("GraphiQL's four tabs work, and the last receives a live event", async () => {
  const tidemark = await startTidemark();
  await tidemark.import([call("first")]);
  const page = await visit(tidemark, "/graphql", { viewport: { width: 1400, height: 1000 } });
  const open = async (tab: string) => {
    await page.locator(".graphiql-tab-button", { hasText: tab }).click();
    // GraphiQL takes a moment to read the tab's operation, and then puts it in the URL.
    if (tab !== "Search") await expect.poll(() => page.url()).toContain(tab);
    return run(page, tab);
  };
  await expectText(await open("Search")).toContain('"totalCount": 1');
  await expectText(await open("History")).toContain('"cause": "import"');
  await expectText(await open("Feed")).toContain('"type": "subsidy.created"');

  const result = await open("Live");
  // Nothing shows when the subscription has begun, so events are made until one arrives.
  let count = 0;
  const afterImport = () => tidemark.import([call(`live${++count}`)]).then(() => result.innerText());
  await expect.poll(afterImport, { interval: 500 }).toContain("test:live");
});

test("the explorer's links open the same query in GraphiQL", async () => {
  const tidemark = await startTidemark();
  await tidemark.import([call("otter", { regions: ['a "b" $q'] }), call("heron")]);
  const page = await visit(tidemark, `/?q=call&status=OPEN&order=AMOUNT_DESC&region=${encodeURIComponent('a "b" $q')}`);
  const link = page.getByRole("link", { name: "Open in GraphiQL" });
  const linked = async () =>
    new URL((await link.getAttribute("href")) ?? "", tidemark.url).searchParams.get("query") ?? "";
  expect((await tidemark.query(await linked())).page.nodes).toMatchObject([{ id: "test:otter" }]);

  const [graphiql] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
  await expectText(await run(graphiql, "SearchSubsidies")).toContain("test:otter");

  await page.goto(new URL("/?record=test:heron&on=2999-01-01", tidemark.url).href);
  expect((await tidemark.query(await linked())).node.asOf.title).toBe("Call heron");

  await page.goto(new URL("/?view=feed&kind=removed", tidemark.url).href);
  await tidemark.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:heron'");
  const after = (await tidemark.feed("cursor"))[0].cursor;
  const live = tidemark.overSocket(await linked(), { after });
  await expect.poll(() => live.events).toMatchObject([{ type: "subsidy.removed" }]);
  await live.close();
});
