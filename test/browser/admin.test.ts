import { expect } from "vitest";
import { ADMIN_KEY, call } from "../support/tidemark.ts";
import { customer, hook } from "../webhooks/hooks.ts";
import { dialogOf, expectAccessible, expectText, press, test, useTidemark, visit } from "./browser.ts";

const server = useTidemark({ env: { TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1" } });

test("sources show their state, and one is disabled and enabled after a confirmation", async () => {
  const page = await visit(server(), "/", { key: ADMIN_KEY });
  await page.getByRole("link", { name: "Admin" }).click();
  await expectText(page.locator(".note")).toContain("No sources yet");
  await server().import([call("a"), call("b")], { source: "agency" });
  await server().sql("UPDATE tidemark.source SET last_error = '<i>HTTP 503</i>', last_error_at = now()");
  const source = page.locator(".state");
  await expect
    .poll(() => press(page, "Refresh").then(() => source.allInnerTexts().then(String)))
    .toMatch(/Subsidies\s+2.*<i>HTTP 503<\/i>/s);
  await expectAccessible(page);

  const enabled = async () => (await server().sql("SELECT enabled FROM tidemark.source"))[0].enabled;
  await press(page, "Disable: agency");
  await expectText(dialogOf(page)).toContain("This removes its 2 records");
  await press(dialogOf(page), "Disable");
  await expectText(source).toContain("Disabled");
  expect(await enabled()).toBe(false);
  await press(page, "Enable: agency");
  await press(dialogOf(page), "Enable");
  await expectText(source).toContain("Subsidies 2");
  expect(await enabled()).toBe(true);
});

test("a customer's webhook shows its attempts, and is retried, paused, resumed and rewound", async () => {
  const page = await visit(server(), "/?view=admin&tab=webhooks", { key: ADMIN_KEY });
  await expectText(page.locator(".note")).toContain("No webhooks yet");
  const owner = await customer(server());
  const { saveSearch } = await owner.query('mutation { saveSearch(name: "All", subject: "subsidy") { id } }');
  const webhook = await hook(owner, { savedSearch: saveSearch.id }, () => 500);
  const { receiver } = webhook;
  await server().import([call("x"), call("y")], { source: "hooked" });
  await webhook.reaches({ status: "RETRYING" });
  await press(page, "Refresh");
  const state = page.locator(".state");
  await expectText(state).toMatch(/Retrying.*Waiting 2 events Failing since/);
  await state.getByText("Latest attempts").click();
  await expectText(state.locator("tbody")).toContain("500");
  await expectAccessible(page);

  await press(page, `Retry now: ${receiver.url}`);
  await press(page, `Pause: ${receiver.url}`);
  await webhook.reaches({ status: "PAUSED" });
  await page.getByLabel("State").selectOption("Active");
  await expectText(page.locator(".note")).toBe("No webhook is active");
  await page.goBack();
  receiver.answer = () => 204;
  receiver.requests.length = 0;
  await press(page, `Resume: ${receiver.url}`);
  await webhook.got("x", "y");

  await press(page, `Rewind: ${receiver.url}`);
  await dialogOf(page).getByLabel("Send again from").fill("2020-01-01T00:00");
  await press(dialogOf(page), "Review");
  await expectText(dialogOf(page)).toContain("2 events from 1 January 2020, 00:00 UTC on will be sent");
  expect(webhook.keys()).toEqual(["x", "y"]);
  await press(dialogOf(page), "Rewind");
  await webhook.got("x", "y", "x", "y");
});
