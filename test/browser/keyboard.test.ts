import type { Page } from "playwright-core";
import { expect } from "vitest";
import { track } from "../../src/tracking/track.ts";
import { ADMIN_KEY, call } from "../support/tidemark.ts";
import { dialogOf, expectText, expectTexts, open, settled, test, useTidemark, visit } from "./browser.ts";

const server = useTidemark({}, async (tidemark) => {
  await tidemark.sql("CREATE TABLE bid AS SELECT generate_series(1, 30) AS id");
  await tidemark.sql("ALTER TABLE bid ADD PRIMARY KEY (id)");
  await track(tidemark.db, [{ table: "bid", public: true }]);
  await tidemark.reload();
  await tidemark.import([call("otter", { issuer: "Agency" }), call("heron")]);
});

const focusedName = (page: Page) =>
  page.evaluate(() => {
    const focused = document.activeElement as HTMLInputElement;
    return focused.ariaLabel ?? (focused.labels?.[0] ?? focused).textContent.trim();
  });

/** Presses Tab until the control of this name has the focus, and then the keys. It must show that it has the focus. */
async function tabTo(page: Page, name: string, ...keys: string[]) {
  await settled(page);
  for (let presses = 0; (await focusedName(page)) !== name; presses++) {
    expect(presses, `Tab never reaches ${name}`).toBeLessThan(80);
    await page.keyboard.press("Tab");
  }
  expect(await page.locator(":focus-visible").count()).toBe(1);
  for (const key of keys) await page.keyboard.press(key);
}

test("a record is found, corrected, reverted and erased by keyboard alone, and dialogs give the focus back", async () => {
  const page = await visit(server(), "/", { key: ADMIN_KEY });
  await settled(page);
  await page.keyboard.type("/otter\n");
  await expectTexts(page.locator(".card h2")).toEqual(["Call otter"]);
  await tabTo(page, "Call otter", "Enter");
  await tabTo(page, "Correct a field", "Enter", "Escape");
  await expect.poll(() => focusedName(page)).toBe("Correct a field");
  await page.keyboard.press("Enter");
  await page.locator("select:focus").waitFor();
  await page.keyboard.type("Iss");
  await page.keyboard.press("Tab");
  await page.keyboard.type("Ministry\n");
  await expectText(dialogOf(page)).toContain("Agency → Ministry");
  await tabTo(page, "Correct", "Enter");
  await expectText(page.locator(".timeline")).toContain("Agency → Ministry");
  await expect.poll(() => focusedName(page)).toBe("Correct a field");

  await tabTo(page, "Revert to this: version 1", "Enter");
  await tabTo(page, "Review", "Enter");
  await expectText(dialogOf(page)).toContain("Ministry → Agency");
  await tabTo(page, "Revert", "Enter");
  await expectText(page.locator(".timeline")).toContain("Ministry → Agency");

  await tabTo(page, "Erase", "Enter");
  await tabTo(page, "Issuer", "Space");
  await tabTo(page, "Reason", "x", "Enter");
  await expectText(dialogOf(page)).toContain("Issuer will be erased from 3 versions");
  await tabTo(page, "I understand that it is erased for good", "Space", "Enter");
  await expectText(page.locator("main")).not.toMatch(/Agency|Issuer will/);
});

test("a dialog that is opened again before the browser has reported its closing stays open", async () => {
  const page = await visit(server(), "/?q=heron", { key: ADMIN_KEY });
  await tabTo(page, "Save search", "Enter");
  await dialogOf(page).evaluate(async (dialog) => {
    const reported = new Promise((resolve) => dialog.addEventListener("close", resolve));
    const removed = new Promise((resolve) =>
      new MutationObserver(resolve).observe(dialog.parentNode!, { childList: true }),
    );
    dialog.dispatchEvent(new Event("cancel"));
    await removed;
    (document.activeElement as HTMLElement).click();
    await reported;
    await new Promise(requestAnimationFrame);
  });
  expect(await dialogOf(page).count()).toBe(1);
});

test("a search is saved, and the other screens are walked, by keyboard alone", async () => {
  const page = await visit(server(), "/?q=heron", { key: ADMIN_KEY });
  await tabTo(page, "Save search", "Enter");
  await tabTo(page, "Name", "Enter");
  await tabTo(page, "All results", "Enter");
  await expectTexts(page.locator(".card h2")).toEqual(["Call heron"]);

  await tabTo(page, "Changes", "Enter");
  await tabTo(page, "Call heron", "Enter");
  await expectTexts(page.locator("h1")).toEqual(["Call heron"]);
  await tabTo(page, "Compare", "Enter");
  await tabTo(page, "Show the numbers: Changes by day", "Enter");
  await page.getByRole("table").first().waitFor();

  await tabTo(page, "Admin", "Enter");
  await tabTo(page, "Webhooks", "Enter");
  await expectText(page.locator(".note")).toContain("No webhooks yet");
  await tabTo(page, "Tables", "Enter");
  await tabTo(page, "Bid", "Enter");
  await tabTo(page, "Show more", "Enter");
  await expect.poll(() => focusedName(page)).toBe("Open public.bid:26");
});

test("removing a filter passes the focus to its neighbour, and removing the last to the results", async () => {
  const page = await visit(server(), "/?status=OPEN&status=CLOSED&currency=EUR");
  await tabTo(page, "Remove Open", "Enter");
  await expect.poll(() => focusedName(page)).toBe("Remove In EUR");
  await page.keyboard.press("Enter");
  await expect.poll(() => focusedName(page)).toBe("Remove Closed");
  await tabTo(page, "Clear filters", "Enter");
  await expect.poll(() => focusedName(page)).toBe("Results");

  await open(page, "/?view=tables&table=public.bid&where=rowId:gt:1&where=rowId:lt:9");
  await tabTo(page, "Remove Id is over 1", "Enter");
  await expect.poll(() => focusedName(page)).toBe("Remove Id is under 9");
  await page.keyboard.press("Enter");
  await page.locator("main:focus").waitFor();
});
