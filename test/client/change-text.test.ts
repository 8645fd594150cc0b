import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { changeText } from "../../src/cli/change-text.ts";

const linesOf = (fields: object) =>
  stripVTControlCharacters(
    changeText({
      seq: 7,
      occurredAt: "2026-03-04T16:00:00.000Z",
      type: "subsidy.updated",
      subjectId: "eu:X",
      version: 2,
      cause: "sql",
      changes: [],
      ...fields,
    } as any),
  ).split("\n");

test("an event is a heading, a title and a line for each field", () => {
  const changes = [{ field: "funding.amount_max", before: null, after: 5000 }];
  expect(linesOf({ summary: { title: { en: null, nl: "Groeisteun" } }, changes })).toEqual([
    "#7 2026-03-04T16:00:00.000Z subsidy.updated eu:X v2 sql",
    "  Groeisteun",
    "  funding.amount_max: (none) → 5000",
  ]);
  expect(linesOf({ removal: { reason: "DUPLICATE", canonicalId: "eu:Y" } })[1]).toBe("  duplicate of eu:Y");
});

test("a value that was too large to send is told from one that is absent", () => {
  const changes = [{ field: "body", before: null, after: null, omitted: ["BEFORE"] }];
  expect(linesOf({ changes })[1]).toBe("  body: (too large to send) → (none)");
});

test("a long text is cut around its first difference", () => {
  const [before, after] = ["15 April", "21 April"].map((date) => `${"a".repeat(500)} ${date} ${"z".repeat(500)}`);
  const line = linesOf({ changes: [{ field: "descriptions.en", before, after }] })[1];
  expect(line).toMatch(/^ {2}descriptions.en: …a{19} 15 April z+… → …a{19} 21 April z+…$/);
  expect(line.length).toBeLessThan(250);
});
