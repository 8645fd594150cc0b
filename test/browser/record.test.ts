import { expect } from "vitest";
import { call } from "../support/tidemark.ts";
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

const server = useTidemark({}, async (tidemark) => {
  const prose = (word: string) => ({ en: `${"Some words that stay. ".repeat(5)}For ${word} firms.` });
  const list = (amount_max: number, word: string, observedAt: string) =>
    tidemark.import([call("a", { funding: { amount_max, currency: "EUR" }, descriptions: prose(word) })], {
      observedAt,
    });
  await list(1000, "small", "2025-03-01T12:00:00.000Z");
  // The last millisecond of 9 March in New York, a day of 23 hours, and the first of the next.
  await list(2000, "small", "2025-03-10T03:59:59.999Z");
  await list(3000, "large", "2025-03-10T04:00:00.000Z");
});

test("a version's link opens that version, and a day means the same in every zone", async () => {
  const page = await visit(server(), "/?record=test:a", { timezoneId: "America/New_York" });
  const article = page.locator("article");
  await expectTexts(page.locator("del")).toEqual(["€2,000", "small", "€1,000"]);
  await expectTexts(page.locator("ins")).toEqual(["€3,000", "large", "€2,000"]);
  await expectText(page.locator("footer")).toContain("America/New York");

  await page.getByLabel("As known on").fill("2025-03-09");
  await expectText(article).toMatch(/Version 2, as known at the end of 9 March 2025 \(America\/New_York\).*€2,000/);
  await expectAccessible(page);
  const elsewhere = await visit(server(), page.url(), { timezoneId: "Asia/Tokyo" });
  await expectText(elsewhere.locator("article")).toContain("Version 2, as known at the end of 9 March 2025 (America");
  await open(elsewhere, "?record=test:a&on=2025-03-09");
  await expectText(elsewhere.locator("article")).toContain("Version 1, as known at the end of 9 March 2025 (UTC)");
  // In Tokyo, versions 2 and 3 fall on one day.
  await elsewhere.getByRole("link", { name: "Version 2" }).click();
  await expectText(elsewhere.locator("article")).toMatch(
    /^Version 2, in force from 10 March 2025, 12:59 GMT\+9.*€2,000/,
  );
  const saved = await downloadedText(elsewhere.getByRole("button", { name: "Download as a spreadsheet" }));
  expect(saved.match(/<v>\d000<\/v>/g)).toEqual(["<v>2000</v>"]);
  await elsewhere.getByRole("link", { name: "Back to now" }).click();
  await expectText(elsewhere.locator("article")).toContain("Up to €3,000");
});

test("a day or version that cannot be shown says why, and shows no other", async () => {
  const page = await visit(server(), "/?record=test:a");
  for (const [address, title] of Object.entries({
    "a&on=17-04-2026": "Not a date",
    "a&on=2025-04-31": "Not a date",
    "a&on=2999-01-01": "That day has not come yet",
    "a&on=2025-03-09&zone=Mars/Olympus": "Not a time zone",
    "a&on=2025-02-28": "Not known yet",
    "a&version=4": "No such version",
    "a&version=x": "No such version",
    b: "No such record",
  })) {
    await open(page, `?record=test:${address}`);
    await expectTexts(page.locator(".note strong")).toEqual([title]);
    expect(await page.locator("article, .badge").count()).toBe(0);
  }
  await expectAccessible(page);
});

test("a removed record is not called open, and a restore is called one, at the edge of a page too", async () => {
  const t = server();
  const list = (issuer?: string) => t.import([call("gone", { status: "open", issuer })], { source: "r" });
  await list();
  await t.import([call("twin", { status: "open" })], { source: "r" });
  await t.admin.query(
    `mutation { a: removeRecord(id: "r:gone") { reason } b: removeRecord(id: "r:twin", duplicateOf: "test:a") { reason } }`,
  );
  const page = await visit(t, "/?record=r:gone");
  await expectTexts(page.locator(".badge, .banner")).toEqual([
    "Removed",
    "Removed. Withdrawn, or no longer listed by its source",
  ]);
  await open(page, "?record=r:twin");
  await expectTexts(page.locator(".badge, .banner")).toEqual(["Removed", "Removed. A duplicate of Call a"]);

  await list();
  for (let n = 0; n < 20; n++) await list(`Agency ${n}`);
  await open(page, "?record=r:gone");
  await page.getByRole("button", { name: "Show earlier" }).click();
  await expectTexts(page.locator(".timeline li > p")).toEqual([
    "Restored",
    expect.stringContaining("Removed"),
    "First seen",
  ]);
});

test("differences are in a reader's words", async () => {
  const list = (closes_at: string, rate_max: number, year: number, regions: string[]) =>
    server().import(
      [
        call("b", {
          application_window: { closes_at, may_have_moved: true },
          funding: { amount_min: 4e6, amount_max: 4e6, rate_max, currency: "EUR" },
          regions,
          extra: { year },
        }),
      ],
      { source: "w" },
    );
  await list("2099-05-03T15:00:00Z", 0.5, 2019, ["BE", "FR-95"]);
  await list("2099-05-10T15:00:00Z", 0.7, 2020, ["BE", "DE2"]);
  const page = await visit(server(), "/?record=w:b", { timezoneId: "Europe/Brussels" });
  await expectText(page.locator(".differences")).toBe(
    "Deadline 3 May 2099, 17:00 CEST → 10 May 2099, 17:00 CEST Share of costs 50% → 70% " +
      "Regions Val-d’Oise (FR108) + Bayern (DE2) Year 2019 → 2020",
  );
  await expectText(page.locator("article")).toMatch(/deadline may have moved.*Amount €4,000,000 Share of costs 70%/);
});

test("related notices have their relation, and only those that can be shown are links, in the past too", async () => {
  const list = (related_ids: string[]) =>
    server().import([call("bridge", { notice_type: "tender", related_ids }), call("award", { notice_type: "award" })], {
      source: "n",
      subject: "notice",
    });
  await list(["award", "lost"]);
  await list(["award", "gone"]);
  const page = await visit(server(), "/?record=n:bridge&version=1");
  const related = page.locator(".facts > div", { hasText: "Related" }).locator("dd > div");
  await expectTexts(related).toEqual(["Awarded by Call award", "Linked to n:lost (not in this catalogue)"]);
  await open(page, "?record=n:bridge");
  await expectTexts(related).toEqual(["Awarded by Call award", "n:gone (not in this catalogue)"]);
  await related.getByRole("link").click();
  await expectTexts(page.locator("h1")).toEqual(["Call award"]);
});

test("record text and URLs stay inert, and fit a phone", async () => {
  const markup = `<img src=x onerror="alert(1)"><b>${"w".repeat(200)}</b>`;
  const record = { id: markup, titles: { en: markup }, descriptions: { en: markup }, regions: [markup] };
  await server().import([record], { source: "m" });
  await server().sql("UPDATE tidemark.subsidy SET url = 'javascript:alert(1)', issuer = $1 WHERE source = 'm'", [
    markup,
  ]);
  const page = await visit(server(), "/", { viewport: { width: 320, height: 640 } });
  const text = encodeURIComponent(markup);
  for (const address of [`?region=${text}`, "?view=feed", `?record=m:${text}`]) {
    await open(page, address);
    await expectText(page.locator("main")).toContain(markup);
    if (!address.includes("region")) await expectText(page.locator("ins")).toContain("javascript:alert(1)");
    expect(await page.locator("main img, main b, [href^=javascript]").count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  }
});
