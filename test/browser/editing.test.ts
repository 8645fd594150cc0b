import type { Page } from "playwright-core";
import { expect } from "vitest";
import { ADMIN_KEY, call } from "../support/tidemark.ts";
import { dialogOf, expectAccessible, expectText, open, press, settled, test, useTidemark, visit } from "./browser.ts";

const server = useTidemark();
const asAdmin = (id: string) => visit(server(), `/?record=${id}`, { key: ADMIN_KEY, timezoneId: "Europe/Brussels" });
const versionsOf = (id: string) =>
  server().sql("SELECT document, reason, cause, removal FROM tidemark.version WHERE record_id = $1 ORDER BY version", [
    id,
  ]);
const lastOf = async (id: string) => (await versionsOf(id)).at(-1);

/** Presses the dialog's last button, and waits until the page shows what it did. */
async function confirm(page: Page, name: string) {
  await press(dialogOf(page), name);
  await dialogOf(page).waitFor({ state: "detached" });
  await settled(page);
}

test("a correction is shown before it is written, stays pinned, and is released", async () => {
  const listed = (amount_max: number) => call("a", { funding: { amount_max, currency: "EUR" } });
  await server().import([listed(1000)], { source: "fix" });
  const page = await asAdmin("fix:a");
  const dialog = dialogOf(page);
  await press(page, "Correct a field");
  await dialog.getByRole("combobox", { name: "Field" }).selectOption("Maximum amount");
  await press(dialog, "Review");
  await expectText(dialog.getByRole("alert")).toBe("That is the value that it has now.");
  await dialog.getByLabel("New value").fill("75000");
  await dialog.getByLabel("Pin it").check();
  await dialog.getByLabel("Reason").fill("<b>Call text</b>");
  await page.keyboard.press("Enter");
  await expectText(dialog).toMatch(/€1,000 → €75,000 It will stand whatever/);
  // A second Enter confirms nothing.
  await page.keyboard.press("Enter");
  await expectAccessible(page);
  await press(dialog, "Back");
  expect(await dialog.getByLabel("New value").inputValue()).toBe("75000");
  expect(await versionsOf("fix:a")).toHaveLength(1);
  await press(dialog, "Review");
  await confirm(page, "Correct");
  await expectText(page.locator(".timeline")).toContain("By admin “<b>Call text</b>”");

  await server().import([listed(2000)], { source: "fix" });
  expect((await lastOf("fix:a")).document.funding.amount_max).toBe(75000);
  await page.reload();
  await expectText(page.getByRole("list", { name: "Corrections" })).toContain("€2,000 → €75,000 Pinned");
  await expectAccessible(page);
  await press(page, "Release: Maximum amount");
  await expectText(dialog).toContain("€75,000 → €2,000");
  await confirm(page, "Release");
  expect((await lastOf("fix:a")).document.funding.amount_max).toBe(2000);
  await expectText(page.getByRole("list", { name: "Corrections" })).toBe("");
});

test("each kind of field is typed as a person would, and stored as the document has it", async () => {
  const deadlines = ["2099-01-01T10:00:00.123Z", "2099-06-01T10:00:00.000Z"];
  const eligibility = { rules: [{ id: "size", text: "Small", field: "staff", operator: "lt", value: 50 }] };
  await server().import([call("a", { issuer: "A", eligibility, application_window: { deadlines } })], {
    source: "kinds",
  });
  await server().import([call("n")], { source: "tenders", subject: "notice" });
  const page = await asAdmin("kinds:a");
  async function correct(field: string, text: string, label = "New value") {
    await press(page, "Correct a field");
    await dialogOf(page).getByRole("combobox", { name: "Field" }).selectOption(field);
    const control = dialogOf(page).getByLabel(label);
    await (field === "Status" ? control.selectOption(text) : control.fill(text));
    await press(dialogOf(page), "Review");
    await confirm(page, "Correct");
  }
  await correct("All deadlines", "2099-07-01T17:00", "Deadline 2");
  await correct("Share of costs", "7");
  await correct("Regions", "BE\n\n NL ");
  await correct("Issuer", "");
  await correct("Status", "Cancelled");
  await correct("Who can apply: Small", "Under 50 staff");
  const { document } = await lastOf("kinds:a");
  expect(document).toMatchObject({
    application_window: { deadlines: [deadlines[0], "2099-07-01T15:00:00.000Z"] },
    status: "cancelled",
    funding: { rate_max: 0.07 },
    regions: ["BE", "NL"],
    eligibility: { rules: [{ ...eligibility.rules[0], text: "Under 50 staff" }] },
  });
  expect(document).not.toHaveProperty("issuer");
  await open(page, "?record=tenders:n");
  await correct("Estimated value", "2500 eur");
  expect((await lastOf("tenders:n")).document.estimated_value).toEqual({ amount: 2500, currency: "EUR" });
});

test("a revert to a version that was open does not promise to open a call whose deadline has passed", async () => {
  const listed = (closes_at: string, observedAt: string) =>
    server().import([call("a", { application_window: { closes_at } })], { source: "late", observedAt });
  await listed("2020-02-01T00:00:00.000Z", "2020-01-01T00:00:00.000Z");
  await listed("2020-01-02T00:00:00.000Z", "2020-01-03T00:00:00.000Z");
  const page = await asAdmin("late:a");
  await press(page, "Revert to this: version 1");
  await press(dialogOf(page), "Review");
  await expectText(dialogOf(page)).toMatch(/version 1\. Deadline [^→]*→[^→]* Its status follows its dates/);
  await confirm(page, "Revert");
  expect((await versionsOf("late:a")).map(({ document }) => document.status)).toEqual(["open", "closed", "closed"]);
});

test("a revert shows its dry run, for one record or all that a transaction wrote", async () => {
  await server().import([call("a", { issuer: "A" }), call("b", { issuer: "B" })], { source: "undo" });
  await server().sql("UPDATE tidemark.subsidy SET issuer = 'Wrong' WHERE id LIKE 'undo:%'");
  const issuers = async () =>
    (await server().sql("SELECT issuer FROM tidemark.subsidy WHERE id LIKE 'undo:%' ORDER BY id")).map(
      (row) => row.issuer,
    );
  const page = await asAdmin("undo:a");
  const dialog = dialogOf(page);
  await press(page, "Undo this change: version 2");
  await press(dialog, "Review");
  await expectText(dialog).toMatch(/2 records will change: 2 updated.*undo:b gets back its Issuer/);
  expect(await issuers()).toEqual(["Wrong", "Wrong"]);
  await confirm(page, "Undo");
  expect(await issuers()).toEqual(["A", "B"]);

  await press(page, "Revert to this: version 1");
  await press(dialog, "Review");
  await expectText(dialog.getByRole("alert")).toContain("nothing to do");
  await press(dialog, "Cancel");
  await press(page, "Revert to this: version 2");
  await dialog.getByLabel("Reason").fill("It was right");
  await press(dialog, "Review");
  await expectText(dialog).toContain("Issuer A → Wrong");
  await confirm(page, "Revert");
  expect(await issuers()).toEqual(["Wrong", "B"]);
  expect(await lastOf("undo:a")).toMatchObject({ cause: "revert", reason: "It was right" });
});

test("an erasure counts its versions first, needs a reason and a tick, and reaches a field that only the past has", async () => {
  await server().import([call("a", { extra: { contact: "Ada" } })], { source: "erase" });
  await server().import([call("a")], { source: "erase" });
  const page = await asAdmin("erase:a");
  const dialog = dialogOf(page);
  await press(page, "Erase");
  await dialog.getByLabel("Reason").fill("Request 114");
  await press(dialog, "Review");
  await expectText(dialog.getByRole("alert")).toBe("Choose the fields to erase.");
  await dialog.getByLabel("Contact").check();
  await expectAccessible(page);
  await press(dialog, "Review");
  await expectText(dialog).toContain("Contact will be erased from 1 version of erase:a");
  await press(dialog, "Erase for good");
  expect(JSON.stringify(await versionsOf("erase:a"))).toContain("Ada");
  expect(await server().sql("SELECT FROM tidemark.erasure")).toEqual([]);
  await dialog.getByLabel("I understand").check();
  await confirm(page, "Erase for good");
  expect(JSON.stringify(await versionsOf("erase:a"))).not.toContain("Ada");
  await expectText(page.locator("main")).not.toContain("Ada");

  await press(page, "Erase");
  await dialog.getByLabel("The whole record").check();
  await dialog.getByLabel("Its id too").check();
  await dialog.getByLabel("Reason").fill("Request 115");
  await press(dialog, "Review");
  await dialog.getByLabel("I understand").check();
  await confirm(page, "Erase for good");
  await expectText(page.locator("main")).toMatch(/^Erasures.*Contact.*Request 114.*The whole record.*Request 115/);
  expect(await versionsOf("erase:a")).toEqual([]);
});

test("a caller who is no admin is offered none of it", async () => {
  await server().import([call("a")], { source: "plain" });
  const page = await visit(server(), "/?record=plain:a");
  await expectText(page.locator(".timeline")).toMatch(/First seen$/);
  await expectText(page.locator("body")).not.toMatch(/Correct|Erase|Admin/);
  await open(page, "?view=admin");
  await expectText(page.getByRole("alert")).toContain("This is for admins");
});
