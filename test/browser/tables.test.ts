import { expect } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { addMs } from "../../src/records/time.ts";
import { track } from "../../src/tracking/track.ts";
import { ADMIN_KEY } from "../support/tidemark.ts";
import {
  dialogOf,
  downloadedText,
  expectAccessible,
  expectText,
  expectTexts,
  open,
  press,
  test,
  useTidemark,
  visit,
} from "./browser.ts";

const MARKUP = "<img src=x onerror=alert(1)> 100%";

// Invented. The keys are of three kinds, and one holds what an address uses as separators.
const SCHEMA = [
  "CREATE TYPE stage AS ENUM ('draft', 'sent')",
  "CREATE TABLE client (code text PRIMARY KEY, name text)",
  `CREATE TABLE bid (id int PRIMARY KEY, client_code text REFERENCES client, title text, stage stage, amount numeric,
     due date, is_won boolean, labels text[], sent_at timestamptz, notes jsonb)`,
  "CREATE TABLE adviser (id bigint PRIMARY KEY, name text)",
  'CREATE TABLE "_AdviserToBid" ("A" bigint REFERENCES adviser, "B" int REFERENCES bid, PRIMARY KEY ("A", "B"))',
  "CREATE TABLE salary (id int PRIMARY KEY, secret text)",
  "INSERT INTO salary VALUES (1, 'x')",
  "INSERT INTO client VALUES ('a:1&b', 'Acme'), ('z', 'Zenith')",
  `INSERT INTO bid SELECT n, CASE WHEN n < 4 THEN 'a:1&b' ELSE 'z' END, 'Bid ' || n, 'draft', n * 10.5,
     date '2026-01-01' + n, false, ARRAY['l' || n], timestamptz '2026-01-01 12:00Z' + n * interval '1 day' FROM generate_series(1, 30) n`,
  `UPDATE bid SET title = '${MARKUP}', stage = 'sent', is_won = true, notes = '{"a": 1}' WHERE id = 2`,
  "INSERT INTO adviser VALUES (9007199254740993, 'Ada')",
  'INSERT INTO "_AdviserToBid" VALUES (9007199254740993, 1)',
];

const server = useTidemark({}, async (tidemark) => {
  for (const statement of SCHEMA) await tidemark.sql(statement);
  const tables = ["client", "bid", "adviser", '"_AdviserToBid"'].map((table) => ({ table, public: true }));
  await track(tidemark.db, [...tables, { table: "salary", ignore: ["secret"] }]);
  await tidemark.reload();
});

test("a table is paged, ordered and filtered by a column of each kind", async () => {
  const page = await visit(server(), "/");
  await page.getByRole("link", { name: "Tables" }).click();
  await expectTexts(page.locator(".card h2")).toEqual(["Client", "Bid", "Adviser", "Adviser to bid"]);
  await page.getByRole("link", { name: "Bid", exact: true }).click();
  const ids = page.locator("tbody td:nth-child(2)");
  await press(page, "Show more");
  await expect.poll(() => ids.count()).toBe(30);
  expect(await downloadedText(page.getByRole("button", { name: "Download as a spreadsheet" }))).toContain("Bid 30");
  const amount = page.getByRole("link", { name: "Amount" });
  await amount.click();
  await amount.click();
  await expectTexts(ids.first()).toEqual(["30"]);

  for (const [column, condition, value, wanted] of [
    ["Title", "contains", "0%", ["2"]],
    ["Stage", "is", "sent", ["2"]],
    ["Is won", "is", "Yes", ["2"]],
    ["Notes", "is not empty", "", ["2"]],
    ["Amount", "is at most", "21.0", ["2", "1"]],
    ["Due", "is from", "2026-01-30", ["30", "29"]],
    ["Labels", "contains", "l7", ["7"]],
    ["Sent at", "is before", "2026-01-02T12:01", ["1"]],
    ["Id", "is", "99", []],
  ] as const) {
    await page.getByLabel("Column").selectOption(column);
    await page.getByLabel("Condition").selectOption(condition);
    if (column === "Stage" || column === "Is won") await page.getByLabel("Value").selectOption(value);
    else if (value) await page.getByLabel("Value").fill(value);
    await press(page, "Add filter");
    await expectTexts(ids).toEqual(wanted);
    if (column === "Title") {
      await expectText(page.locator("tbody")).toContain(MARKUP);
      await expectAccessible(page);
      const saved = await downloadedText(page.getByRole("button", { name: "Download as a spreadsheet" }));
      expect(saved).toMatch(/^(?!.*Bid 30).*100%/s);
    }
    await page.getByRole("link", { name: `Remove ${column}` }).click();
    await expectText(page.locator(".total")).toBe("30 rows");
  }
});

test("relations lead both ways and through a join table, and all of it follows the instant", async () => {
  await server().sql(
    `WITH author AS (SELECT set_config('tidemark.actor', 'grace', true), set_config('tidemark.reason', 'Merger', true))
     UPDATE bid SET client_code = 'z' FROM author WHERE id = 1`,
  );
  const { row } = await server().query('{ row(id: "public.bid:1") { atVersion(version: 2) { validFrom } } }');
  const before = addMs(row.atVersion.validFrom, -1);
  const page = await visit(server(), "/?view=tables&table=public.bid", { key: ADMIN_KEY });
  await page.getByRole("link", { name: "a:1&b" }).first().click();
  await expectTexts(page.locator(".related td:nth-child(2)")).toEqual(["2", "3"]);
  await open(page, `${page.url()}&at=${before}`);
  await expectTexts(page.locator(".related td:nth-child(2)")).toEqual(["1", "2", "3"]);
  const related = await downloadedText(page.getByRole("button", { name: "Download as a spreadsheet" }));
  expect(related.match(/Bid \d+/g)).toEqual(["Bid 1", "Bid 3"]);
  await page.getByRole("link", { name: "Open public.bid:1" }).click();
  await expectText(page.locator("article")).toContain("Client Acme");
  await expectText(page.locator(".timeline")).toContain("a:1&b → z By grace “Merger”");
  expect(await downloadedText(page.getByRole("button", { name: "Download the history" }))).toContain("Merger");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Adviser (1)", exact: true }).click();
  await page.getByRole("link", { name: "Open public.adviser:9007199254740993" }).click();
  await expectText(page.locator("article")).toContain("Name Ada");
  await page.goBack();
  await page.getByRole("link", { name: "Back to now" }).click();
  await expectText(page.locator("article")).toContain("Client Zenith");

  await press(page, "Undo this change: version 2");
  await press(dialogOf(page), "Review");
  await press(dialogOf(page), "Undo");
  await expectText(page.locator("article")).toContain("Client Acme");
  expect(await server().sql("SELECT client_code FROM bid WHERE id = 1")).toEqual([{ client_code: "a:1&b" }]);

  await open(page, "?view=tables&table=public.bid&tab=changes");
  const change = page.locator(".timeline > li", { hasText: "By grace" });
  await change.getByRole("link", { name: "See the table then" }).click();
  await expectTexts(page.locator("tbody td:nth-child(3)").first()).toEqual(["z"]);
  await page.getByRole("link", { name: "Compare two dates" }).click();
  await expectTexts(page.locator(".tiles .added")).toEqual(["New 30"]);
  await page.getByRole("link", { name: "public.bid:1", exact: true }).click();
  await expectText(page.locator("article")).toContain("Bid 1");
  await press(page, "Erase");
  await dialogOf(page).getByLabel("title").check();
  await dialogOf(page).getByLabel("Reason").fill("Asked");
  await press(dialogOf(page), "Review");
  await expectText(dialogOf(page)).toContain("The table public.bid itself still holds it");
});

test("a deleted row is found among the changes, and comes back without a column that history lacks", async () => {
  await server().sql("DELETE FROM salary");
  const page = await visit(server(), "/?view=tables&table=public.salary&tab=changes", { key: ADMIN_KEY });
  await page.getByRole("link", { name: "public.salary:1" }).first().click();
  await press(page, "Revert to this: version 1");
  await press(dialogOf(page), "Review");
  await expectText(dialogOf(page).getByRole("alert")).toContain("secret");
  await dialogOf(page).getByLabel("Go on if history lacks a column").check();
  await press(dialogOf(page), "Review");
  await expectText(dialogOf(page)).toContain("The record will come back");
  await press(dialogOf(page), "Revert");
  await expectText(page.locator(".timeline")).toMatch(/^Version 3 .* Restored/);
  expect(await server().sql("TABLE salary")).toEqual([{ id: 1, secret: null }]);
});

test("what cannot be shown says why, and shows nothing in its place", async () => {
  const { key } = await createKey(server().db, { plan: "developer" });
  const page = await visit(server(), "/?view=tables&table=public.bid&tab=changes", { key });
  await expectText(page.locator(".timeline")).toMatch(/^(?!.*By ).*public\.bid/);
  for (const [address, text] of Object.entries({
    salary: "No such table",
    "bid&row=rowId:eq:99": "No such row",
    "bid&row=nothing:eq:1": "No such row",
    "bid&where=nothing:eq:1": "Not understood, so not applied",
    "bid&at=yesterday": "“yesterday” is not a time",
    "bid&at=2999-01-01": "That time has not come yet",
  })) {
    await open(page, `?view=tables&table=public.${address}`);
    await expectText(page.locator("main")).toContain(text);
  }
  await open(page, "?view=tables&table=public.bid");
  await page.getByLabel("As it was on").fill("2026-01-01T10:00");
  await expectText(page.getByRole("alert")).toContain("This is not in your plan");
});
