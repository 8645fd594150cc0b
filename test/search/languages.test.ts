import { expect, test } from "vitest";
import type { CatalogueDocument } from "../../src/records/document.ts";
import { instantAt } from "../../src/records/time.ts";
import { AnalysedDocuments } from "../../src/search/analysed-documents.ts";
import { createMatcher } from "../../src/search/matcher.ts";

function finds(q: string, titles: object): boolean {
  const document = { id: "test:ORCHARD-CL5-2028", status: "open", titles } as CatalogueDocument;
  const documents = new AnalysedDocuments("subsidy");
  documents.add(document);
  return createMatcher("subsidy", q).slotsIn(documents, instantAt(0)).length > 0;
}

test.each([
  ["pl", "system systemu systemem systemy systemów", "syrop"],
  ["bg", "оборудване оборудването", "оборот"],
  ["bg", "обявление обявлението обявления", "обява"],
  ["bg", "машина машини машините", "мащаб"],
  ["el", "προϊόν προϊόντα προϊόντων προϊόντος", "πρόοδος"],
  ["es", "año años", "anual"],
  ["et", "seadmed seadmete seadmetes", "seadus"],
  ["et", "teenus teenused teenuste teenustega teenuseid", "tee"],
  ["hr", "program programa programi", "progres"],
  ["hr", "radovi radova radovima", "radnik"],
  ["lv", "tehniskais tehniskā tehniskie tehnisko tehniskajai", "tehnika"],
  ["sk", "zariadenie zariadenia zariadeniam", "zaradenie"],
])("in %s, each of %j finds the others, and not %j", (language, text, other) => {
  const forms = text.split(" ");
  for (const q of forms) {
    expect([...forms, other].filter((form) => finds(q, { [language]: form }))).toEqual(forms);
  }
});

test.each([
  ["en", "care during all other harvests", "Harvest care"],
  ["fr", "notre commune sera rénovée", "Communes rénovées"],
  ["de", "welche Förderung kann man", "Förderung"],
  ["nl", "hoe kan ik mijn woning", "Woningen"],
])("in %s, %j does not need its stop words", (language, q, title) => {
  expect(finds(q, { [language]: title })).toBe(true);
});

test.each(["IT SME", "IT 2028", "ORCHARD-CL5 IT"])("%j needs the acronym", (q) => {
  expect([finds(q, { en: "IT for SMEs" }), finds(q, { en: "SMEs can do it" })]).toEqual([true, false]);
});

test("prose in capitals does not need its stop words", () => {
  expect(finds("AID TO FARMERS", { en: "Farmers' aid" })).toBe(true);
});
