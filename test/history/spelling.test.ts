import { expect, test } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";

test("SQL and the importer spell currencies, languages and white space alike", async () => {
  const t = await startTidemark();
  const typed = { titles: { "nl-BE": "\ufeff\u2003Oproep\u202f\v\f", EN: "Call" }, funding: { currency: " eur" } };
  await t.import([{ id: "imported", ...typed }]);
  await t.sql("INSERT INTO tidemark.subsidy (id, titles, funding) VALUES ('test:typed', $1, $2)", Object.values(typed));
  const spelt = { titles: { "nl-be": "Oproep", en: "Call" }, funding: { currency: "EUR" } };
  expect(await t.sql("SELECT titles, funding FROM tidemark.subsidy")).toEqual([spelt, spelt]);

  await t.import([call("n")], { source: "tenders", subject: "notice" });
  for (const [update, message] of [
    [`subsidy SET funding = '{"currency": "euro"}'`, "funding.currency: must be a three-letter currency code"],
    [`notice SET estimated_value = '{"amount": 1, "currency": "€"}'`, "must be a three-letter currency code"],
    [`subsidy SET titles = '{"en": "A", "EN": "B"}'`, "titles: has two different texts for en"],
    [`subsidy SET funding = '{"Currency": "EUR"}'`, "funding.Currency: is not a known field"],
  ]) {
    await expect(t.sql(`UPDATE tidemark.${update}`)).rejects.toThrow(message);
  }
});
