import { expect, onTestFinished } from "vitest";
import { createTestDatabase } from "../support/postgres.ts";
import { ADMIN_KEY, call, openTidemark, startTidemark } from "../support/tidemark.ts";
import { expectText, expectTexts, test, visit } from "./browser.ts";

test("search works from the keyboard, and lives in the URL", async () => {
  const tidemark = await startTidemark();
  await tidemark.import([
    call("solar-a", { regions: ["north"], funding: { amount_max: 10 } }),
    call("solar-b", { regions: ["south"], funding: { amount_max: 20 } }),
    ...Array.from({ length: 23 }, (_, n) => call(`wind-${n}`)),
  ]);
  await tidemark.import([call("bridge", { estimated_value: { amount: 5000, currency: "EUR" } })], {
    subject: "notice",
    source: "n",
  });
  const page = await visit(tidemark, "/");
  const titles = page.locator(".card h2");
  await page.getByRole("button", { name: "Show more" }).click();
  await expectTexts(titles).toHaveLength(25);

  await page.keyboard.press("/");
  await page.keyboard.type("solar");
  await expectText(page.getByRole("status")).toBe("2 results");
  await page.getByLabel("Order").selectOption("AMOUNT_DESC");
  await expectTexts(titles).toEqual(["Call solar-b", "Call solar-a"]);
  await page.getByLabel("north").press("Space");
  await expectTexts(titles).toEqual(["Call solar-a"]);
  expect(new URL(page.url()).search).toBe("?q=solar&order=AMOUNT_DESC&region=north");

  await page.reload();
  await expectTexts(titles).toEqual(["Call solar-a"]);
  await page.getByLabel("south").waitFor();
  await titles.getByRole("link").press("Enter");
  await expectTexts(page.locator("h1")).toEqual(["Call solar-a"]);
  await page.goBack();
  await page.getByLabel("At least").pressSequentially("10.05");
  await page.getByText("Nothing matches").waitFor();
  expect(page.url()).toContain("amount=10.05");
  await page.getByLabel("Until").focus();
  await page.keyboard.type("01012031");
  await expect.poll(() => page.url()).toContain("until=2031-01-01");

  await page.getByRole("searchbox").fill("");
  await expect.poll(() => page.url()).not.toContain("q=");
  await page.getByRole("link", { name: "Notices" }).click();
  await expectText(page.locator(".card")).toMatch(/Call bridge.*€5,000/);
});

test("a record shows its diffs, and what was known at the end of a day in the reader's zone", async () => {
  const tidemark = await startTidemark();
  const prose = (word: string) => ({ en: `${"Some words that stay. ".repeat(5)}For ${word} firms.` });
  const list = (amount_max: number, word: string, observedAt: string) =>
    tidemark.import([call("a", { funding: { amount_max }, descriptions: prose(word) })], { observedAt });
  await list(1000, "small", "2025-03-01T12:00:00.000Z");
  // The last millisecond of 9 March in New York, a day of 23 hours, and the first of the next.
  await list(2000, "small", "2025-03-10T03:59:59.999Z");
  await list(3000, "large", "2025-03-10T04:00:00.000Z");
  const page = await visit(tidemark, "/?record=test:a", { timezoneId: "America/New_York" });
  await expectTexts(page.locator("del")).toEqual(["small", "2,000", "1,000"]);
  await expectTexts(page.locator("ins")).toEqual(["large", "3,000", "2,000"]);

  await page.getByLabel("As known on").focus();
  await page.keyboard.type("03032025");
  await expectText(page.locator("article")).toContain("Up to 1,000");
  for (const [date, shown] of Object.entries({ "2025-03-09": "Up to 2,000", "2025-02-28": "Not known yet" })) {
    await page.getByLabel("As known on").fill(date);
    await expectText(page.locator("article")).toContain(shown);
  }
  await page.getByRole("button", { name: "Back to now" }).click();
  await expectText(page.locator("article")).toContain("Up to 3,000");

  await tidemark.sql("DELETE FROM tidemark.subsidy");
  await page.reload();
  await expectText(page.locator("article")).toContain("Removed: deleted");
  await page.goto(new URL("/?record=test:b", tidemark.url).href);
  await page.getByText("No such record").waitFor();
});

test("the feed survives a restart without losing an event, and pages back", async () => {
  const database = await createTestDatabase();
  const first = await openTidemark({ env: database.env });
  const page = await visit(first, "/?view=feed");
  const titles = page.locator(".timeline h2");
  await page.getByText("No changes yet").waitFor();
  await first.import([call("before")]);
  await expectTexts(titles).toEqual(["Call before"]);

  await first.close();
  await expectText(page.getByRole("status")).toBe("Reconnecting");
  const elsewhere = await openTidemark({ env: database.env });
  await elsewhere.import([call("meanwhile")]);
  await elsewhere.close();
  const second = await openTidemark({ env: { ...database.env, PORT: new URL(first.url).port } });
  onTestFinished(() => second.close().then(database.drop));
  await second.import([call("after")]);
  await expectTexts(titles).toEqual(["Call after", "Call meanwhile", "Call before"]);
  await expectText(page.getByRole("status")).toBe("Live");

  await second.import(Array.from({ length: 310 }, (_, n) => call(`r${n}`)));
  const seqs = (count: number) => Array.from({ length: count }, (_, n) => `#${313 - n}`);
  await expectTexts(page.locator(".seq")).toEqual(seqs(300));
  await page.getByRole("button", { name: "Show earlier" }).click();
  await expectTexts(page.locator(".seq")).toEqual(seqs(313));
});

test("record text and URLs stay inert, and fit a phone", async () => {
  const tidemark = await startTidemark();
  const markup = `<img src=x onerror="alert(1)"><b>${"w".repeat(200)}</b>`;
  const record = { id: markup, titles: { en: markup }, descriptions: { en: markup }, regions: [markup] };
  await tidemark.import([record]);
  await tidemark.sql("UPDATE tidemark.subsidy SET url = 'javascript:alert(1)', issuer = $1", [markup]);
  for (const path of ["/", "/?view=feed", `/?record=test:${encodeURIComponent(markup)}`]) {
    const page = await visit(tidemark, path, { viewport: { width: 320, height: 640 }, colorScheme: "dark" });
    await expectText(page.locator("main")).toContain(markup);
    if (path !== "/") await expectText(page.locator("ins")).toContain("javascript:alert(1)");
    expect(await page.locator("main img, main b, [href^=javascript]").count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  }
});

test("a limited plan sees what it may, and a key opens the rest", async () => {
  const tidemark = await startTidemark({ env: { TIDEMARK_ANONYMOUS_PLAN: "free" } });
  await tidemark.import([call("a")]);
  const page = await visit(tidemark, "/");
  await page.getByRole("link", { name: "Call a" }).click();
  await expectText(page.getByRole("alert")).toMatch(/not in your plan.*history/);
  await expectTexts(page.locator("h1")).toEqual(["Call a"]);

  await page.getByRole("button", { name: "Enter a key" }).click();
  const key = page.getByLabel("Key", { exact: true });
  await key.fill("not-a-key");
  await key.press("Enter");
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await key.fill(ADMIN_KEY);
  await key.press("Enter");
  await page.getByText("First seen").waitFor();
  await page.getByRole("link", { name: "Changes" }).click();
  await expectText(page.getByRole("status")).toBe("Live");
  expect(page.url() + (await page.content())).not.toContain(ADMIN_KEY);
});

test("an empty catalogue and a lost connection say what to do", async () => {
  const tidemark = await startTidemark();
  const page = await visit(tidemark, "/?status=nonsense&from=2025-02-31&amount=x&order=none");
  await page.getByText("No subsidies yet").waitFor();
  await page.context().setOffline(true);
  await page.getByRole("searchbox").fill("solar");
  await expectText(page.getByRole("alert")).toContain("The server is not answering");
  await page.context().setOffline(false);
  await page.getByRole("button", { name: "Try again" }).click();
  await page.getByText("Nothing matches").waitFor();
});
