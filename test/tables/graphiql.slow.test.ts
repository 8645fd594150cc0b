import { expect } from "vitest";
import { expectText, test, visit } from "../browser/browser.ts";
import { startTracking } from "../tracking/tracked.ts";
import { LIBRARY, LIBRARY_TABLES } from "./library.ts";

test("GraphiQL opens on a tab that reads one of the user's tables, with a relation", async () => {
  const page = await visit(await startTracking(LIBRARY, ...LIBRARY_TABLES), "/graphql");
  await expectText(page.locator(".graphiql-query-editor")).toContain("Collection(first: 10)");
  await page.locator(".graphiql-execute-button").click();
  const result = page.locator(".result-window");
  await expectText(result).toContain('"id": "public.');
  expect(await result.innerText()).not.toContain('"errors"');
});
