import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { createTestDatabase } from "../support/postgres.ts";
import { ADMIN_KEY, call, openTidemark, startTidemark } from "../support/tidemark.ts";
import { expectText, open, test, visit } from "./browser.ts";

const viewport = { width: 1600, height: 1000 };

async function run(page: Page, operation: string) {
  await expectText(page.locator(".graphiql-query-editor")).toContain(operation);
  await page.locator(".graphiql-execute-button").click();
  return page.locator(".result-window");
}

async function runTab(page: Page, tab: string) {
  await page.locator(".graphiql-tab-button", { hasText: tab }).click();
  // GraphiQL takes a moment to read the tab's operation, and then puts it in the URL.
  await expect.poll(() => page.url()).toContain(tab);
  return run(page, tab);
}

test("GraphiQL's examples work, and a subscription goes on after a restart with no event lost", async () => {
  const database = await createTestDatabase();
  const first = await openTidemark({ env: database.env });
  await first.import([call("first")]);
  const page = await visit(first, "/graphql", { viewport });
  await expectText(await run(page, "Search")).toContain('"totalCount": 1');
  await expectText(await runTab(page, "History")).toContain('"cause": "import"');
  await expectText(await runTab(page, "Feed")).toContain('"type": "subsidy.created"');

  const subscribed = page.waitForResponse((response) => !!response.headers()["content-type"]?.includes("event-stream"));
  const result = await runTab(page, "Live");
  await subscribed;
  await first.import([call("before")]);
  await expectText(result).toContain("test:before");

  await first.close();
  await expectText(result).toContain("Connecting again");
  const elsewhere = await openTidemark({ env: database.env });
  await elsewhere.import([call("meanwhile")]);
  await elsewhere.close();
  const second = await openTidemark({ env: { ...database.env, PORT: new URL(first.url).port } });
  onTestFinished(() => second.close().then(database.drop));
  await expectText(result).toContain("test:meanwhile");
});

test("the explorer's link opens its query in GraphiQL, with its key, in a tab that stays", async () => {
  const tidemark = await startTidemark({ env: { TIDEMARK_ANONYMOUS_PLAN: "none" } });
  await tidemark.import([call("otter", { regions: ['a "b" $q'] }), call("heron")]);
  const address = `/?q=call&status=OPEN&order=AMOUNT_DESC&region=${encodeURIComponent('a "b" $q')}`;
  const page = await visit(tidemark, address, { viewport, key: ADMIN_KEY });
  const link = page.getByRole("link", { name: "Open in GraphiQL" });
  const linked = async () => new URL((await link.getAttribute("href"))!, tidemark.url).searchParams.get("query")!;
  expect((await tidemark.admin.query(await linked())).page.nodes).toMatchObject([{ id: "test:otter" }]);

  const [graphiql] = await Promise.all([page.context().waitForEvent("page"), link.click()]);
  await expectText(graphiql.locator(".graphiql-query-editor")).toContain("SearchSubsidies");
  await expectText(await runTab(graphiql, "History")).toContain("test:heron");
  await expectText(await runTab(graphiql, "SearchSubsidies")).toMatch(/"totalCount": 1.*test:otter/);

  await open(page, "?record=test:heron&version=1");
  expect((await tidemark.admin.query(await linked())).node.past.title).toBe("Call heron");
});
