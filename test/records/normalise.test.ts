import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { contentHash } from "../../src/records/hash.ts";
import { normalise } from "../../src/records/normalise.ts";
import { notice } from "../../src/records/notice.ts";
import { subsidy } from "../../src/records/subsidy.ts";
import { parseDuration, readInstant } from "../../src/records/time.ts";

const read = (fields: object) => normalise(subsidy, "s", { id: "a", titles: { en: "A" }, ...fields }) as any;

test("noise is normalised away", () => {
  expect(
    read({
      id: " s:a ",
      titles: { NL: " Cafe\u0301 ", en: "A", fr: null, de: "" },
      status: "Open",
      issuer: null,
      regions: ["b", "a", "b", " a"],
      topics: [],
      funding: { amount_min: 0, amount_max: null, currency: "eur" },
      application_window: { deadlines: ["2026-10-01T17:00+02:00", "2026-03-04T16:00:00Z", "2026-10-01T15:00:00Z"] },
      eligibility: {
        rules: [
          { id: "z", value: [] },
          { id: "b", value: { x: null, y: false } },
        ],
      },
      provenance: {},
    }),
  ).toStrictEqual({
    id: "s:a",
    titles: { en: "A", nl: "Café" },
    status: "open",
    regions: ["a", "b"],
    funding: { amount_min: 0, currency: "EUR" },
    application_window: { deadlines: ["2026-03-04T16:00:00.000Z", "2026-10-01T15:00:00.000Z"] },
    eligibility: {
      rules: [
        { id: "b", value: { y: false } },
        { id: "z", value: [] },
      ],
    },
  });
});

test("NUL and half a surrogate pair are cleaned, and whole emoji survive", () => {
  expect(read({ issuer: "a\0b \ud83d 🌊" }).issuer).toBe("ab \ufffd 🌊");
});

test("a bare date opens at the start of its day and closes at the end", () => {
  expect(read({ application_window: { opens_at: "2026-01-05", closes_at: "2026-03-04" } }).application_window).toEqual({
    opens_at: "2026-01-05T00:00:00.000Z",
    closes_at: "2026-03-04T23:59:59.000Z",
  });
});

test.each([
  [{ colour: "red" }, "colour: is not a known field"],
  [{ funding: { amount: 1 } }, "funding.amount: is not a known field"],
  [{ funding: { amount_max: "5000" } }, "funding.amount_max: expected number, received string"],
  [{ application_window: { closes_at: "2026-02-30T10:00:00Z" } }, "application_window.closes_at: must be a real date"],
  [{ application_window: { deadlines: ["2026-03-04T10:00"] } }, "application_window.deadlines[0]: must be a real date"],
  [{ status: "soon" }, "status: must be one of announced, open, closed, cancelled"],
  [{ titles: { en: " " } }, "titles: needs a title"],
  [{ titles: undefined }, "titles: is required"],
  [{ titles: { english: "A" } }, "is not a language code"],
  [{ id: undefined }, "id: is required"],
  [{ id: "a\tb" }, "id: must not hold tabs"],
  [{ eligibility: { rules: [{ id: "r" }, { id: "r", text: "x" }] } }, 'has two rules with the id "r"'],
  [{ provenance: { fields: JSON.parse(`${"[".repeat(40)}${"]".repeat(40)}`) } }, "nested more than 32"],
])("%j is refused with its field", (fields, message) => {
  expect(() => read(fields)).toThrow(message);
});

test("a notice's value needs its currency, and its links may be bare keys", () => {
  const base = { id: "n", titles: { en: "N" } };
  expect(() => normalise(notice, "s", { ...base, estimated_value: { amount: 1 } })).toThrow(
    "estimated_value: needs both",
  );
  expect(normalise(notice, "s", { ...base, related_ids: ["m", "s:m", "t:k"] })).toMatchObject({
    related_ids: ["s:m", "t:k"],
  });
});

test("contentHash is the SHA-256 of the content as RFC 8785 JSON", () => {
  const document = read({
    funding: { amount_max: 1e21 },
    provenance: { content_hash: "x" },
    eligibility: { rules: [{ id: "r", provenance: { by: "y" } }] },
  });
  const text = `{"eligibility":{"rules":[{"id":"r"}]},"funding":{"amount_max":1e+21},"id":"s:a","status":"open","titles":{"en":"A"}}`;
  expect(contentHash("subsidy", document)).toBe(createHash("sha256").update(text).digest("hex"));
});

test.each([
  ["2024-02-29", "2024-02-29T00:00:00.000Z"],
  ["2026-03-04 17:00:00.123456+0100", "2026-03-04T16:00:00.123Z"],
  ["2026-03-04t17:00z", "2026-03-04T17:00:00.000Z"],
  ["2026-02-29", undefined],
  ["2026-04-31", undefined],
  ["2026-13-01", undefined],
  ["2026-03-00", undefined],
  ["2026-03-04T17:61Z", undefined],
  ["2026-03-04T17:00", undefined],
  ["9999-12-31T23:00-05:00", undefined],
  ["0000-01-01", undefined],
])("the instant %s reads as %s", (text, instant) => {
  expect(readInstant(text)).toBe(instant);
});

test("a duration needs its unit", () => {
  expect(["14d", "1.5h", "0"].map((text) => parseDuration(text, "grace"))).toEqual([1_209_600_000, 5_400_000, 0]);
  expect(() => parseDuration("14", "grace")).toThrow("grace must be a duration");
});
