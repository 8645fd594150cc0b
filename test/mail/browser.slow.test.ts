import { expect, onTestFinished } from "vitest";
import { expectAccessible, expectText, test, visit } from "../browser/browser.ts";
import { AWKWARD, AWKWARD_LINE, closing, customer, linkIn, openMailing, reach, watch } from "./setup.ts";

test("a recipient confirms, reads a mail and unsubscribes in a browser", async () => {
  const { t, smtp, close } = await openMailing();
  onTestFinished(close);
  const [search, to] = [await watch(t, await customer(t), { name: "Energy <b>Flanders</b>" }), "ada@example.org"];
  const school = (deadline: string, amount_max: number) => ({
    titles: { en: "Night school for makers" },
    issuer: "Sample Agency",
    funding: { amount_max, currency: "EUR" },
    ...closing(deadline),
  });
  await search.write({ school: school("2037-05-03T15:00:00Z", 2500), gone: {} });
  await search.email({ to });
  const confirmation = await smtp.nth(to, 1);

  const page = await visit(t, reach(t, linkIn(confirmation, "confirm")));
  await expectText(page.getByRole("main")).toContain("a daily mail of “Energy <b>Flanders</b>”");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Confirm" }).click();
  await expectText(page.getByRole("heading")).toBe("You are subscribed");

  await search.write({
    school: school("2037-05-10T15:00:00Z", 75_000),
    odd: { ...school("2037-06-01", 900), titles: { en: AWKWARD }, issuer: "x".repeat(150) },
  });
  await search.remove("gone");
  await search.flush();
  const mail = await smtp.nth(to, 2);
  const inbox = await page.context().newPage();
  await inbox.setContent(mail.html);
  await expectText(inbox.getByRole("link").first()).toBe(AWKWARD_LINE);
  await expectAccessible(inbox);

  await page.goto(reach(t, (await inbox.getByRole("link", { name: "Unsubscribe" }).getAttribute("href")) as string));
  await page.getByRole("button", { name: "Unsubscribe" }).click();
  await expectText(page.getByRole("heading")).toBe("You are unsubscribed");
  expect(await search.state()).toMatchObject({ status: "UNSUBSCRIBED" });
});
