import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { createTestDatabase } from "../support/postgres.ts";
import { call, openTidemark } from "../support/tidemark.ts";
import {
  downloadedText,
  expectAccessible,
  expectText,
  expectTexts,
  open,
  test,
  useTidemark,
  visit,
} from "./browser.ts";

const server = useTidemark({ clock: true });

const many = (source: string, length: number) =>
  server().import(
    Array.from({ length }, (_, n) => call(`${source}${n}`)),
    { source },
  );
const latestSeq = async () => (await server().query("{ changes(last: 1) { latestSeq } }")).changes.latestSeq;
const seqsFrom = (newest: number, length: number) => Array.from({ length }, (_, n) => `#${newest - n}`);
const expectLive = (page: Page) => expectText(page.getByRole("status")).toBe("Live");

test("each tab shows its events in a reader's words, and its GraphiQL link runs", async () => {
  const t = server();
  const closes_at = new Date(Date.now() + 2 * 86_400_000).toISOString();
  const fund = (amount_max: number, currency: string) =>
    t.import([call("fund", { funding: { amount_max, currency } })]);
  await fund(100, "SEK");
  await fund(200, "SEK");
  await fund(20, "EUR");
  for (const amount of [1, 2])
    await t.import([call("bridge", { estimated_value: { amount, currency: "GBP" } })], {
      subject: "notice",
      source: "n",
    });
  for (const text of ["Small firms", "Any firm"])
    await t.import([call("rule", { eligibility: { rules: [{ id: "size", text }] } })]);
  await t.import([call("soon", { application_window: { closes_at } }), call("gone")]);
  await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:gone'");
  await t.import([call("hidden")], { source: "off" });
  await t.admin.query(`mutation { setSourceEnabled(id: "off", enabled: false) { id } }`);

  const page = await visit(t, "/?view=feed");
  const tabs = {
    Money: /£1 → £2.*SEK 200 → €20.*SEK 100 → SEK 200/,
    Eligibility: /Who can apply Small firms → Any firm/,
    Deadline: /Closing soon.*Call soon Deadline \d+ \w+ \d{4}, \d\d:\d\d UTC/,
    Removed: /off:hidden Its source is no longer served.*Call gone Withdrawn, or no longer listed/,
    All: /off:hidden This record is no longer served/,
  };
  for (const [name, text] of Object.entries(tabs)) {
    await page.getByRole("link", { name, exact: true }).click();
    await expectText(page.locator(".timeline")).toMatch(text);
    await expectLive(page);
    const link = await page.getByRole("link", { name: "Open in GraphiQL" }).getAttribute("href");
    const live = t.overSocket(new URL(link!, t.url).searchParams.get("query")!, {
      after: (await t.feed("cursor"))[0].cursor,
    });
    await expect.poll(() => live.events).not.toEqual([]);
    await live.close();
  }
  expect(await page.getByRole("link", { name: "off:hidden" }).count()).toBe(0);
  await expectAccessible(page);

  await page.getByRole("button", { name: "Download as a spreadsheet" }).click();
  const text = await downloadedText(page.getByRole("button", { name: "Download", exact: true }));
  expect(text.match(/Call \w+/g)).toEqual(["Call fund", "Call rule", "Call soon"]);
  await open(page, "?view=feed&kind=status");
  await page.getByText("No changes yet").waitFor();
});

test("Back returns to the same pages, place and focus, and new events wait until the reader is at the top", async () => {
  await many("back", 70);
  const page = await visit(server(), "/?view=feed");
  const links = page.locator(".timeline h2 a");
  await page.getByRole("button", { name: "Show earlier" }).click();
  await expectTexts(links).toHaveLength(60);
  await links.nth(45).focus();
  const [title, place] = [await links.nth(45).innerText(), await page.evaluate(() => scrollY)];
  await page.keyboard.press("Enter");
  await expectTexts(page.locator("h1")).toEqual([title]);
  await many("meanwhile", 2);

  await page.goBack();
  const button = page.getByRole("button", { name: "Show new changes" });
  await button.waitFor();
  await expectTexts(page.locator(":focus")).toEqual([title]);
  expect([await links.count(), await page.evaluate(() => scrollY)]).toEqual([60, place]);
  await button.click();
  await expectTexts(page.locator(".seq")).toEqual(seqsFrom(await latestSeq(), 62));
});

test("a failed Show earlier leaves the feed live, and can be tried again", async () => {
  await many("fail", 61);
  const page = await visit(server(), "/?view=feed");
  await expectLive(page);
  await page.route("**/graphql", (route) => route.abort(), { times: 1 });
  await page.getByRole("button", { name: "Show earlier" }).click();
  await expectText(page.getByRole("alert")).toContain("The server is not answering");
  await page.evaluate(() => scrollTo(0, 0));
  await many("still", 1);
  await expectTexts(page.locator(".timeline h2").first()).toEqual(["Call still0"]);
  await expectLive(page);
  await page.getByRole("button", { name: "Try again" }).click();
  await expectTexts(page.locator(".seq")).toEqual(seqsFrom(await latestSeq(), 61));
});

test("a burst of 5,000 events is drawn a few times, is not called live while behind, and leaves no gap", async () => {
  const page = await visit(server(), "/?view=feed");
  await expectLive(page);
  const before = await latestSeq();
  const seen = await page.evaluateHandle(() => {
    const seen = { redraws: 0, items: 0, states: [] as string[] };
    new MutationObserver((mutations) => {
      seen.redraws++;
      for (const { addedNodes } of mutations)
        seen.items += [...addedNodes].filter(({ nodeName }) => nodeName === "LI").length;
      seen.states.push(document.querySelector("[role=status]")!.textContent);
    }).observe(document.querySelector("main")!, { childList: true, subtree: true, characterData: true });
    return seen;
  });
  await many("burst", 5000);
  await expectTexts(page.locator(".seq").first()).toEqual([`#${before + 5000}`]);
  await expectLive(page);
  const { redraws, items, states } = await seen.jsonValue();
  expect(redraws).toBeLessThan(40);
  expect(items).toBeLessThan(600);
  expect(states).toContain("Catching up");

  const shown = await page.locator(".seq").count();
  await page.getByRole("button", { name: "Show earlier" }).click();
  await expectTexts(page.locator(".seq")).toEqual(seqsFrom(before + 5000, shown + 30));
});

test("the feed survives a restart without losing an event", async () => {
  const database = await createTestDatabase();
  const first = await openTidemark({ env: database.env });
  const page = await visit(first, "/");
  await page.getByText("No subsidies yet").waitFor();
  await page.getByRole("link", { name: "Changes", exact: true }).click();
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
  await expectLive(page);
});
