import { expect } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { call } from "../support/tidemark.ts";
import {
  downloadedText,
  expectAccessible,
  expectText,
  expectTexts,
  open,
  settled,
  test,
  useTidemark,
  visit,
} from "./browser.ts";

const MARKUP = "<img src=x onerror=alert(1)>";
const inDays = (days: number) => ({ closes_at: new Date(Date.now() + days * 86_400_000).toISOString() });
const many = Array.from({ length: 22 }, (_, index) => call(`new${index}`, { regions: ["north"] }));

const server = useTidemark({}, async (tidemark) => {
  const list = (observedAt: string, documents: object[]) =>
    tidemark.import(documents, { observedAt, complete: true, allowMassRemoval: true });
  const funded = (amount_max: number) =>
    call("a", { titles: { en: MARKUP }, funding: { amount_max, currency: "EUR" } });
  await list("2025-03-01T12:00:00.000Z", [funded(1000), call("gone")]);
  // The first millisecond of 10 March in Brussels, and the last.
  await list("2025-03-09T23:00:00.000Z", [funded(2000), call("gone"), ...many]);
  await list("2025-03-10T22:59:59.999Z", [funded(3000), call("gone"), ...many]);
  await list("2025-03-12T12:00:00.000Z", [funded(4000), ...many]);
  const notices = [3, 3, 20, 200].map((days, index) => call(`${index}`, { application_window: inDays(days) }));
  const cancelled = call("cancelled", { status: "cancelled", application_window: inDays(3) });
  await tidemark.import([...notices, cancelled], { source: "tenders", subject: "notice" });
});

const MARCH = "?view=period&first=2025-03-10&last=2025-03-12&tz=Europe/Brussels";

test("the tiles, the chart, the list and the spreadsheet agree on what changed in whole days of a zone", async () => {
  const page = await visit(server(), `/${MARCH}`);
  const tiles = page.locator(".tiles a");
  await expectTexts(tiles).toEqual(["All 24", "New 22", "Changed 1", "Removed 1"]);
  const chart = page.getByRole("region", { name: "Changes by day", exact: true });
  await chart.getByText("Show the numbers").click();
  await expectText(chart.locator("tbody")).toBe("10 March 2025 22 1 0 11 March 2025 0 0 0 12 March 2025 0 1 1");
  await page.getByRole("button", { name: "Show more" }).click();
  await expect.poll(() => page.locator(".timeline > li").count()).toBe(24);

  await tiles.getByText("Changed").click();
  await expectTexts(page.locator(".timeline h2")).toEqual([MARKUP]);
  await expectText(page.locator(".differences")).toBe("Maximum amount €1,000 → €4,000");
  await expectAccessible(page);
  const workbook = await downloadedText(page.getByRole("button", { name: "Download as a spreadsheet" }));
  expect(new Set(workbook.match(/test:\w+/g)).size).toBe(24);

  await chart.getByRole("link", { name: "12 March 2025. Changed: 1, Removed: 1" }).press("Enter");
  await expectTexts(tiles).toEqual(["All 2", "New 0", "Changed 1", "Removed 1"]);
  await expectText(page.locator(".timeline")).toMatch(/€3,000 → €4,000.*Call gone Withdrawn/);
  await page.getByLabel("First day").fill("2025-03-01");
  await expectTexts(tiles).toEqual(["All 23", "New 23", "Changed 0", "Removed 0"]);
  await page.getByRole("checkbox", { name: "north" }).check();
  await expectTexts(tiles.first()).toEqual(["All 22"]);
  await page.getByRole("link", { name: "Clear filters" }).click();
  await expectText(page.locator(".page-head")).toMatch(/1 ?– ?12 March 2025 \(Europe\/Brussels\)/);
  await page.getByRole("link", { name: "7 days" }).click();
  await expectText(page.locator("main")).toMatch(/Nothing changed in these days.*Nothing to list/);
});

test("a period of any length takes two requests for its chart", async () => {
  const page = await visit(server(), "/?view=feed");
  let requests = 0;
  page.on("request", (request) => /CountEach.*catalogueDiff/.test(request.postData() ?? "") && requests++);
  for (const [first, last, unit] of [
    ["2025-03-01", "2025-04-01", "day"],
    ["2025-03-01", "2025-09-01", "week"],
    ["2000-01-01", "2025-09-01", "year"],
  ]) {
    requests = 0;
    await open(page, `?view=period&first=${first}&last=${last}`);
    await expect.poll(() => page.getByRole("list", { name: `Changes by ${unit}` }).count()).toBe(1);
    await settled(page);
    expect(requests).toBe(2);
  }
});

test("each bar of deadlines opens the search that it counts", async () => {
  const page = await visit(server(), "/?view=period", { timezoneId: "Asia/Tokyo" });
  await page.getByRole("link", { name: "Notices" }).click();
  const bars = page.getByRole("list", { name: /^Deadlines by/ }).getByRole("link");
  const counts = () => expect.poll(() => bars.evaluateAll((all) => all.map((bar) => bar.ariaLabel?.split(": ")[1])));
  await counts().toEqual(["2", "1"]);
  await page.getByRole("link", { name: "A year" }).click();
  await expect.poll(() => bars.last().getAttribute("aria-label")).toMatch(/Deadlines: 1$/);
  await page.getByRole("navigation", { name: "How far ahead" }).getByText("30 days").click();
  await page.getByRole("list", { name: "Deadlines by day" }).getByRole("link").first().click();
  await expectTexts(page.locator(".card h2")).toEqual(["Call 0", "Call 1"]);
});

test("days that cannot be compared, an outage and a plan without as_of each say so", async () => {
  const page = await visit(server(), "/?view=period&first=2025-04-31");
  await expectText(page.locator(".note")).toContain("“2025-04-31” is not a real date");
  for (const [address, text] of Object.entries({
    "first=2025-03-02&last=2025-03-01": "The first day is after the last",
    "first=2999-01-01": "has not come yet",
    "tz=Mars/Olympus": "is not a time zone",
  })) {
    await open(page, `?view=period&${address}`);
    await expectText(page.locator(".note")).toContain(text);
  }
  await page.route("**/graphql", (route) => route.abort());
  await open(page, MARCH);
  await page.getByRole("button", { name: "Try again" }).waitFor();
  await page.unroute("**/graphql");
  await page.getByRole("button", { name: "Try again" }).click();
  await expectTexts(page.locator(".tiles a").first()).toEqual(["All 24"]);

  const { key } = await createKey(server().db, { plan: "free" });
  const limited = await visit(server(), `/${MARCH}`, { key });
  await expectText(limited.getByRole("alert")).toContain("This is not in your plan");
  await expectText(limited.getByRole("region", { name: "Coming deadlines" })).toContain("No deadline falls");
});
