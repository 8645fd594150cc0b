import { expect, test } from "vitest";
import { categorise } from "../../src/records/categories.ts";
import { diff } from "../../src/records/diff.ts";

test("a difference is a dotted path to a leaf, with arrays whole, rules by id and no bookkeeping", () => {
  const before = {
    titles: { en: "A" },
    regions: ["a", "b"],
    funding: { amount_max: 1, currency: "EUR" },
    eligibility: { rules: [{ id: "age_max", value: 5 }, { id: "gone" }, { id: "kept", provenance: 1 }] },
    provenance: { content_hash: "1" },
  };
  const after = {
    titles: { en: "A", nl: "B" },
    regions: ["a"],
    application_window: { closes_at: "2026" },
    eligibility: {
      rules: [
        { id: "age_max", value: 7, provenance: 1 },
        { id: "kept", provenance: 2 },
      ],
    },
    provenance: { content_hash: "2" },
  };
  expect(diff("subsidy", before, after)).toEqual([
    { field: "application_window.closes_at", before: null, after: "2026" },
    { field: "eligibility.rules[age_max]", before: { id: "age_max", value: 5 }, after: { id: "age_max", value: 7 } },
    { field: "eligibility.rules[gone]", before: { id: "gone" }, after: null },
    { field: "funding.amount_max", before: 1, after: null },
    { field: "funding.currency", before: "EUR", after: null },
    { field: "regions", before: ["a", "b"], after: ["a"] },
    { field: "titles.nl", before: null, after: "B" },
  ]);
});

test("in a tracked table every column is content, whatever its name", () => {
  const before = JSON.parse(`{"provenance":1,"meta":null,"eligibility":{"rules":[1]},"j":{"__proto__":1}}`);
  const after = { provenance: 2, meta: {}, eligibility: { rules: [2] }, j: { constructor: 1 } };
  expect(diff("public.t", before, after)).toEqual([
    { field: "eligibility.rules", before: [1], after: [2] },
    { field: "j.__proto__", before: 1, after: null },
    { field: "j.constructor", before: null, after: 1 },
    { field: "meta", before: null, after: {} },
    { field: "provenance", before: 1, after: 2 },
  ]);
});

test("categories come in order of importance", () => {
  const of = (subject: string, ...fields: string[]) =>
    categorise(
      subject,
      fields.map((field) => ({ field, before: 0, after: 1 })),
    );
  expect(
    of("subsidy", "url", "eligibility.rules[a]", "funding.rate_max", "application_window.opens_at", "status"),
  ).toEqual(["status_changed", "deadline_changed", "funding_changed", "eligibility_changed", "updated"]);
  expect(of("notice", "estimated_value.amount")).toEqual(["value_changed"]);
  expect(of("public.t", "status")).toEqual(["updated"]);
});
