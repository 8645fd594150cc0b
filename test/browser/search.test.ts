import { expect } from "vitest";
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

const inDays = (days: number) => new Date(Date.now() + days * 86_400_000).toISOString();
const closing = (closes_at: string, more = {}) => ({ application_window: { closes_at, ...more } });

const server = useTidemark({}, async (tidemark) => {
  await tidemark.import([
    call("hydrogen storage", { regions: ["north"], funding: { amount_max: 10, currency: "EUR" } }),
    call("solar-a", { regions: ["north"], funding: { amount_max: 10, currency: "EUR" }, ...closing(inDays(50)) }),
    call("solar-b", { regions: ["south"], funding: { amount_max: 20, currency: "SEK" }, ...closing(inDays(-90)) }),
    call("solar-c", closing(inDays(3), { may_have_moved: true })),
    ...Array.from({ length: 70 }, (_, n) =>
      call(`wind-${n}`, { issuer: `Agency ${100 + n}`, ...closing(inDays(100 + n)) }),
    ),
  ]);
  const common = ["BE100", "BE211", "NL32B", "DE212", "ES300", "ITC4C", "PL911", "AT130", "SE110"];
  await tidemark.import(
    [
      call("bridge", { contract_nature: "works", topics: ["45221111-3"], regions: ["FR-95"] }),
      call("road", { contract_nature: "works", topics: ["45233120"], regions: common }),
      call("laptops", { contract_nature: "supplies", topics: ["30213100"], regions: [...common, "GRC"] }),
    ],
    { subject: "notice", source: "n" },
  );
});

test("no letter is lost at a human pace, whenever the pauses fall", async () => {
  const page = await visit(server(), "/");
  await settled(page);
  await page.keyboard.press("/");
  // Around the pause after which a search starts, so that keys land just before and after it.
  const pauses = [120, 245, 255, 400, 250, 260, 270, 240, 265, 252, 280, 130, 258, 248, 300, 262];
  for (const [index, letter] of [..."hydrogen storage"].entries()) {
    await page.keyboard.type(letter);
    await page.waitForTimeout(pauses[index]!);
  }
  await expectTexts(page.locator(".card h2")).toEqual(["Call hydrogen storage"]);
  expect(await page.getByRole("searchbox").inputValue()).toBe("hydrogen storage");

  // The worst case, exactly: a key between the change of address and the drawing that follows it.
  await page.evaluate(() => {
    const box = document.querySelector("input[type=search]") as HTMLInputElement;
    box.value = "sol";
    box.form!.requestSubmit();
    box.value = "solar";
    box.dispatchEvent(new Event("input"));
  });
  await expectText(page.getByRole("status")).toBe("3 results");
  expect(new URL(page.url()).search).toBe("?q=solar");
});

test("Back returns to the same pages, place and focus", async () => {
  const page = await visit(server(), "/?q=wind&order=CLOSES_SOONEST");
  const links = page.locator(".card h2 a");
  await settled(page);
  for (const key of ["/", "Tab", "Enter", "Tab"]) await page.keyboard.press(key);
  expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Order");
  for (const count of [40, 60]) {
    await page.getByRole("button", { name: "Show more" }).press("Enter");
    await expectTexts(links).toHaveLength(count);
  }
  await expectTexts(page.locator(":focus")).toEqual([await links.nth(40).innerText()]);
  await links.nth(51).focus();
  const [title, place] = [await links.nth(51).innerText(), await page.evaluate(() => scrollY)];
  await page.keyboard.press("Enter");
  await expectTexts(page.locator("h1")).toEqual([title]);
  expect([place > 2000, await page.evaluate(() => scrollY)]).toEqual([true, 0]);

  await page.goBack();
  await expectTexts(links).toHaveLength(60);
  await expectTexts(page.locator(":focus")).toEqual([title]);
  expect(await page.evaluate(() => scrollY)).toBe(place);
});

test("notices are filtered by contract, sector and any region, all by name, and by a card's tags", async () => {
  const page = await visit(server(), "/?in=notices&order=CLOSES_SOONEST&past=1");
  const titles = page.locator(".card h2");
  await page.getByRole("checkbox", { name: "Works 2" }).press("Space");
  await page.getByRole("checkbox", { name: "Construction work CPV 45 2" }).check();
  await expectTexts(titles).toEqual(["Call bridge", "Call road"]);
  await expectTexts(page.locator(".card").first().locator(".tag")).toEqual([
    "Val-d’Oise FR108",
    "Construction work 45221111",
  ]);

  await page.getByRole("button", { name: "Show all: Region" }).press("Enter");
  await page.keyboard.type("ile de fr", { delay: 120 });
  await expectTexts(page.locator("dialog .choice")).toEqual(["Ile-de-France FR1", "Île de France FR10"]);
  await expectAccessible(page);
  await page.locator("dialog .choice").first().click();
  await page.keyboard.press("Escape");
  await expectTexts(titles).toEqual(["Call bridge"]);
  await expectTexts(page.locator(":focus")).toEqual(["Show all"]);

  await page.getByRole("link", { name: "Clear filters" }).click();
  await page.locator(".card", { hasText: "laptops" }).getByRole("link", { name: "Office and computing" }).click();
  await expectTexts(titles).toEqual(["Call laptops"]);
  await open(page, "?in=notices&region=GRC");
  await expectTexts(page.locator(".chip")).toEqual(["Remove Greece"]);
});

test("a facet's values are paged and searched", async () => {
  const page = await visit(server(), "/");
  await page.getByRole("button", { name: "Show all: Issuer" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("button", { name: "Show more" }).click();
  await expectTexts(dialog.locator(".choice")).toHaveLength(70);
  await dialog.getByRole("searchbox").fill("cy 169");
  await expectTexts(dialog.locator(".choice")).toEqual(["Agency 1691"]);
  await dialog.getByRole("checkbox").check();
  await expectTexts(page.locator(".card h2")).toEqual(["Call wind-69"]);
});

test("a slow reply shows as loading, and Try again brings back the list, the count and the choices", async () => {
  const page = await visit(server(), "/?q=solar");
  const status = page.getByRole("status");
  await expectText(status).toBe("3 results");
  let fail = () => {};
  const failed = new Promise<void>((resolve) => (fail = resolve));
  await page.route("**/graphql", (route) => failed.then(() => route.abort()));
  await page.getByRole("searchbox").fill("hydrogen");
  await expectText(status).toBe("Searching…");
  expect(await page.locator(".cards").getAttribute("aria-busy")).toBe("true");

  fail();
  await expectText(page.getByRole("alert")).toContain("The server is not answering");
  expect([await status.innerText(), await page.locator(".card").count()]).toEqual(["", 0]);
  await expectAccessible(page);
  await page.unroute("**/graphql");
  await page.getByRole("button", { name: "Try again" }).click();
  await expectText(status).toBe("1 result");
  await page.getByRole("checkbox", { name: "north 1" }).waitFor();
});

test("an impossible date or address is named, and not dropped in silence", async () => {
  const page = await visit(server(), "/?q=solar", { locale: "en-US", timezoneId: "Europe/Brussels" });
  const until = page.getByLabel("Until", { exact: true });
  await until.pressSequentially("04312031", { delay: 120 });
  await page.getByText("Not a real date, so it is not applied.").waitFor();
  expect(page.url()).not.toContain("until");
  await until.fill("2031-04-30");
  await expectTexts(page.locator(".chip")).toEqual(["Remove Deadline until 30 April 2031"]);
  expect(new URL(page.url()).searchParams.get("zone")).toBe("Europe/Brussels");
  expect(await until.getAttribute("aria-invalid")).toBe("false");

  await open(page, "?status=nonsense&from=2025-02-31&amount=x&order=none");
  await expectText(page.locator(".banner")).toMatch(/status=nonsense.*from=2025-02-31.*amount=x.*order=none/);
});

test("tabs keep the filters, the earliest deadline is one ahead, and currencies are not mixed in silence", async () => {
  const page = await visit(server(), "/?q=solar&region=north&issuer=x");
  const titles = page.locator(".card h2");
  await page.getByRole("link", { name: "Subsidies" }).click();
  expect(new URL(page.url()).search).toBe("?q=solar&region=north&issuer=x");
  await page.getByRole("link", { name: "Notices" }).click();
  expect(new URL(page.url()).search).toBe("?q=solar&region=north&in=notices");

  await open(page, "?q=solar");
  await page.getByLabel("Order").selectOption("CLOSES_SOONEST");
  await expectTexts(titles).toEqual(["Call solar-c", "Call solar-a"]);
  await expectText(page.locator(".figures").first()).toMatch(/In 3 days Deadline may have moved/);
  await page.getByRole("checkbox", { name: "Closed 1" }).waitFor();
  await page.getByRole("link", { name: "Include past ones" }).click();
  await expectTexts(titles).toEqual(["Call solar-b", "Call solar-c", "Call solar-a"]);

  await page.getByLabel("Order").selectOption("AMOUNT_DESC");
  await expectText(page.locator(".banner")).toContain("currencies are not converted");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Only EUR" }).click();
  await expectTexts(titles).toEqual(["Call solar-a"]);
  await page.getByLabel("At most").pressSequentially("9.05", { delay: 260 });
  await expectTexts(page.locator(".chip")).toEqual(["Remove At most €9.05", "Remove In EUR"]);
  await page.getByLabel("name no region or amount").check();
  await expectTexts(titles).toEqual(["Call solar-c"]);
  await open(page, "?within=7d");
  await expectTexts(titles).toEqual(["Call solar-c"]);
});

test("a misspelt word offers the nearest, and its list downloads as a workbook", async () => {
  const page = await visit(server(), "/?q=solra&region=north");
  await page.getByRole("link", { name: "solar", exact: true }).click();
  await expectText(page.getByRole("status")).toBe("1 result");
  const text = await downloadedText(page.getByRole("button", { name: "Download as a spreadsheet" }));
  expect(text.match(/Call [\w-]+/g)).toEqual(["Call solar-a"]);
});
