import { afterAll, beforeAll, expect } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { definePlan, linkIn, openMailing, reach } from "../mail/setup.ts";
import { apiAt, call } from "../support/tidemark.ts";
import {
  dialogOf,
  downloadedText,
  expectAccessible,
  expectText,
  expectTexts,
  open,
  press,
  test,
  visit,
} from "./browser.ts";

let mailing: Awaited<ReturnType<typeof openMailing>>;
beforeAll(async () => {
  mailing = await openMailing();
});
afterAll(() => mailing.close());

const MARKUP = "<img src=x onerror=alert(1)>";
const SAVE =
  'mutation ($filter: RecordFilter) { saveSearch(name: "Mine", subject: "subsidy", filter: $filter) { id } }';

async function owner(plan = "developer") {
  const { t } = mailing;
  const { id, key } = await createKey(t.db, { plan });
  const saved = () => t.sql("SELECT name, q FROM tidemark.saved_search WHERE owner = $1", [`key:${id}`]);
  const save = async (filter?: object) => (await apiAt(t.url, key).query(SAVE, { filter })).saveSearch.id as string;
  return { key, saved, save };
}

test("a search is saved, tells what is new since it was last looked at, and is renamed and deleted", async () => {
  const { t } = mailing;
  const { key, saved } = await owner();
  const solar = (id: string, fields?: object) =>
    call(id, {
      titles: { en: `Solar ${id}` },
      regions: ["BE"],
      application_window: { closes_at: "2099-01-01" },
      ...fields,
    });
  await t.import([solar("old")]);
  const search = "?q=solar&status=OPEN&region=BE&until=2099-03-29&zone=Europe%2FBrussels";
  const page = await visit(t, "/?view=saved", { key, timezoneId: "Europe/Brussels" });
  await expectText(page.locator(".note")).toContain("No saved searches yet");
  await open(page, `${search}&order=CLOSES_SOONEST`);
  await press(page, "Save search");
  await dialogOf(page).getByLabel("Name").fill(MARKUP);
  await page.keyboard.press("Enter");
  await expectTexts(page.locator("h1")).toEqual([MARKUP]);
  await expectText(page.locator(".note")).toContain("Nothing has happened yet");
  expect(await saved()).toEqual([{ name: MARKUP, q: "solar" }]);
  expect(await page.getByRole("link", { name: "Open in search" }).getAttribute("href")).toBe(search);

  const list = () => page.getByRole("link", { name: "Saved", exact: true }).click();
  await t.import([solar("old", { issuer: "Agency" }), solar("new"), solar("elsewhere", { regions: ["NL"] })]);
  await list();
  await expectText(page.locator(".card")).toMatch(/Subsidies “solar” Open Belgium.*until 29 March 2099 2 unread/);
  await expectAccessible(page);
  const marked = page.waitForResponse((response) => !!response.request().postData()?.includes("MarkSeen"));
  await page.getByRole("link", { name: MARKUP }).click();
  await expectText(page.locator(".saved .total")).toBe("2 new since you last looked");
  await expectText(page.locator(".timeline")).toContain("Issuer none → Agency");
  await marked;
  await expectAccessible(page);
  await page.goBack();
  await expectText(page.locator(".card")).toContain("Nothing new");

  await t.import([solar("new", { regions: ["NL"] })]);
  await page.getByRole("link", { name: MARKUP }).click();
  await expectText(page.locator(".timeline li:has(.unread)")).toMatch(
    /^No longer matches .* Unread Solar new [^U]*UTC Regions/,
  );
  expect(await page.locator(".timeline .unread").count()).toBe(1);
  await page.getByRole("link", { name: "All results" }).click();
  await expectTexts(page.locator(".card h2")).toEqual(["Solar old"]);
  expect(await downloadedText(page.getByRole("button", { name: "Download as a spreadsheet" }))).toMatch(
    /^(?!.*Solar new).*Solar old/s,
  );

  await press(page, `Rename: ${MARKUP}`);
  await dialogOf(page).getByLabel("Name").fill("Acme");
  await press(dialogOf(page), "Rename");
  await expectTexts(page.locator("h1")).toEqual(["Acme"]);
  expect(await saved()).toEqual([{ name: "Acme", q: "solar" }]);
  await list();
  await press(page, "Delete: Acme");
  await press(dialogOf(page), "Delete");
  await expectText(page.locator(".note")).toContain("No saved searches yet");
  expect(await saved()).toEqual([]);
});

test("news stays unread until its last page is shown, or all is marked as read", async () => {
  const { t } = mailing;
  const { key, save } = await owner();
  const id = await save({ topics: ["many"] });
  const add = (name: string) => t.import(Array.from({ length: 25 }, (_, n) => call(name + n, { topics: ["many"] })));
  const unread = async () =>
    (await apiAt(t.url, key).query(`{ savedSearch(id: "${id}") { unseenCount } }`)).savedSearch.unseenCount;
  await add("early");
  const page = await visit(t, `/?view=saved&id=${id}`, { key });
  await expectText(page.locator(".saved .total")).toBe("25 new since you last looked");
  await expectAccessible(page);
  expect(await unread()).toBe(25);
  await press(page, "Show earlier");
  await expect.poll(unread).toBe(0);

  await add("late");
  await page.reload();
  await press(page, "Mark all as read");
  await expectText(page.locator(".saved .total")).toBe("Nothing new since you last looked");
  expect([await unread(), await page.locator(".timeline .unread").count()]).toEqual([0, 0]);
});

test("its mail is confirmed and stopped, and its feed and calendar work until they are replaced", async () => {
  const { t, smtp } = mailing;
  const { key, save } = await owner();
  const id = await save({ ids: ["linked:a"] });
  await t.import([call("a", { application_window: { closes_at: "2099-01-01" } })], { source: "linked" });
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await visit(t, `/?view=saved&id=${id}`, { key, timezoneId: "Asia/Tokyo", permissions });
  await expectText(page.locator(".page-head")).toMatch(/conditions that cannot be shown here Rename/);
  const mails = () => t.sql("SELECT address, every, time_zone FROM tidemark.search_mail WHERE search_id = $1", [id]);
  const mail = page.getByRole("region", { name: "Mail" });
  await press(page, "Get it by mail");
  await dialogOf(page).getByLabel("Mail address").fill("ada@example.org");
  await dialogOf(page).getByLabel("How often").selectOption("Every week");
  await press(dialogOf(page), "Save");
  await expectText(mail).toContain("Waiting for ada@example.org to confirm");
  expect(await mails()).toEqual([{ address: "ada@example.org", every: "week", time_zone: "Asia/Tokyo" }]);
  const asked = await smtp.nth("ada@example.org", 1);
  await fetch(reach(t, linkIn(asked, "confirm")), { method: "POST" });
  await page.reload();
  await expectText(mail).toContain("Mailed to ada@example.org every week");
  await press(page, "Change mail");
  await dialogOf(page).getByLabel("How often").selectOption("Every day");
  await press(dialogOf(page), "Save");
  await expectText(mail).toContain("Mailed to ada@example.org every day");
  await press(page, "Stop mail");
  await press(dialogOf(page), "Stop");
  await expectText(mail).toContain("Get it by mail");
  expect(await mails()).toEqual([]);

  async function copied(name: string) {
    await press(page, `Copy: ${name} address`);
    return reach(t, await page.evaluate(() => navigator.clipboard.readText()));
  }
  const [feed, calendar] = [await copied("Feed"), await copied("Calendar")];
  expect(await (await fetch(feed)).text()).toMatch(/<feed.*Call a/s);
  expect(await (await fetch(calendar)).text()).toMatch(/BEGIN:VEVENT.*Call a/s);
  await press(page, "Replace the addresses");
  await press(dialogOf(page), "Replace");
  await dialogOf(page).waitFor({ state: "detached" });
  await expect.poll(() => copied("Feed")).not.toBe(feed);
  expect((await fetch(feed)).status).toBe(404);
});

test("unread matches stay marked on earlier pages, and after a rename", async () => {
  const { t } = mailing;
  const { key, save } = await owner();
  const id = await save({ topics: ["many"] });
  await t.import(
    Array.from({ length: 23 }, (_, index) => call(`${index}`, { topics: ["many"] })),
    { source: "many" },
  );
  const page = await visit(t, `/?view=saved&id=${id}`, { key });
  await expectText(page.locator(".saved .total")).toBe("23 new since you last looked");
  await press(page, "Rename: Mine");
  await press(dialogOf(page), "Rename");
  await dialogOf(page).waitFor({ state: "detached" });
  await press(page, "Show earlier");
  await expect.poll(() => page.locator(".timeline .unread").count()).toBe(23);
  await page.reload();
  await expectText(page.locator(".saved .total")).toBe("Nothing new since you last looked");
});

test("no key, a full plan and another key's search each say so", async () => {
  const { t } = mailing;
  const { key, save } = await owner(await definePlan(t, "one", { savedSearches: 1 }));
  const id = await save();
  const full = await visit(t, "/", { key });
  await press(full, "Save search");
  await expectText(dialogOf(full)).toContain("It has room for 1 saved search.");

  const other = await visit(t, `/?view=saved&id=${id}`, { extraHTTPHeaders: { "x-forwarded-for": "192.0.2.1" } });
  await expectText(other.locator(".note")).toContain("No such saved search");
  await open(other, "?view=saved");
  await expectText(other.locator(".note")).toContain("Saving a search needs a key");
  await open(other, "?q=solar");
  await press(other, "Save search");
  await expectText(dialogOf(other)).toContain("Saving a search needs a key");
  await expectAccessible(other);
});
