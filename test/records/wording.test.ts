import { expect, test } from "vitest";
import { diff } from "../../src/records/diff.ts";
import type { JsonObject } from "../../src/records/document.ts";
import { amountRangeText, deadlineText, type WordingOptions, wordChanges } from "../../src/records/wording.ts";

const lines = (before: JsonObject, after: JsonObject, options: WordingOptions = {}) =>
  wordChanges(diff(options.subject ?? "subsidy", before, after), { timeZone: "Europe/Brussels", ...options }).map(
    (change) => `${change.label}: ${change.before} → ${change.after}`,
  );
const closing = (closes_at: string) => ({ application_window: { closes_at } });

test("a deadline is in the reader's zone, which is named", () => {
  expect(lines(closing("2027-05-03T15:00:00.000Z"), closing("2027-11-10T16:00:00.000Z"))).toEqual([
    "Deadline: 3 May 2027, 17:00 CEST → 10 November 2027, 17:00 CET",
  ]);
});

test("a deadline without a time keeps its date in every zone", () => {
  expect(deadlineText("2027-05-03T23:59:59.000Z", "Europe/Brussels")).toBe("3 May 2027, end of day UTC");
  expect(deadlineText("2027-05-03T21:59:59.999Z", "Europe/Brussels")).toBe("3 May 2027, end of day CEST");
  expect(deadlineText("2027-05-03T14:59:59.000Z", "Europe/Brussels")).toBe("3 May 2027, 16:59 CEST");
});

test("each amount has the currency of its own side, and a share is a percentage", () => {
  const funding = (amount_max: number, currency: string, rate_max = 0.5) => ({
    funding: { amount_max, currency, rate_max },
  });
  expect(lines(funding(2500, "EUR"), funding(75000.5, "EUR", 0.7), { currency: "EUR" })).toEqual([
    "Maximum amount: €2,500 → €75,000.50",
    "Share of costs: 50% → 70%",
  ]);
  expect(lines(funding(10, "GBP"), funding(12, "EUR"), { currency: "EUR" })[0]).toBe("Maximum amount: £10 → €12");
  expect(amountRangeText(4e6, 4e6, "EUR")).toBe("€4,000,000");
});

test("fields have labels, and the most important come first", () => {
  const rules = [{ id: "staff", field: "company.staff", operator: "lte", value: 50 }];
  const after = { status: "closed", titles: { nl: "Nieuw" }, extra: { callYear: 2020 }, eligibility: { rules } };
  expect(lines({ status: "open", titles: { nl: "Oud" } }, after)).toEqual([
    "Status: Open → Closed",
    "Who can apply: none → Company staff is at most 50",
    "Title (Dutch): Oud → Nieuw",
    "Call year: none → 2020",
  ]);
  expect(lines({ status: "a_b" }, { status: "c" }, { subject: "orders" })).toEqual(["status: a_b → c"]);
});

test("values that differ never read the same", () => {
  expect(lines(closing("2027-05-03T15:00:00.000Z"), closing("2027-05-03T15:00:30.000Z"))).toEqual([
    "Deadline: 3 May 2027, 17:00:00 CEST → 3 May 2027, 17:00:30 CEST",
  ]);
  expect(lines({ extra: { lot: 1 } }, { extra: { lot: "1" } })).toEqual(['Lot: 1 → "1"']);
});

test("a side that was too large says so", () => {
  expect(wordChanges([{ field: "descriptions.en", before: null, after: "x", omitted: ["BEFORE"] }])).toMatchObject([
    { before: "too large to show", after: "x", absent: ["before"] },
  ]);
});
