import { expectTexts, test, visit } from "../browser/browser.ts";
import { call, startTidemark } from "../support/tidemark.ts";

test("the explorer names related notices and their relation, and links only to those that it can show", async () => {
  const t = await startTidemark();
  await t.import(
    [
      call("bridge", { notice_type: "tender", related_ids: ["award", "gone"] }),
      call("award", { notice_type: "award" }),
    ],
    { source: "n", subject: "notice" },
  );
  const page = await visit(t, "/?record=n:bridge");
  const related = page.locator(".facts > div", { hasText: "Related" }).locator("dd > div");
  await expectTexts(related).toEqual(["Awarded by Call award", "n:gone"]);
  await related.getByRole("link").click();
  await expectTexts(page.locator("h1")).toEqual(["Call award"]);
});
