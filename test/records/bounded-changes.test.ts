import fc from "fast-check";
import { expect, test } from "vitest";
import { boundChanges, jsonBytes, MAX_CHANGES_BYTES } from "../../src/records/bounded-changes.ts";
import type { Json } from "../../src/records/document.ts";

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

test("a value's size is that of its JSON in UTF-8", () => {
  const agrees = (value: unknown) => void expect(jsonBytes(value as Json)).toBe(bytesOf(value));
  fc.assert(fc.property(fc.jsonValue({ stringUnit: "binary" }), agrees), { seed: 1 });
  agrees(`\n${"😀".repeat(120_000)}`);
});

test("changes at the limit are kept whole, and one byte more omits a value", () => {
  const ofLength = (length: number) => [{ field: "body", before: 1, after: "x".repeat(length) }];
  const room = MAX_CHANGES_BYTES - bytesOf(ofLength(0));
  const fitting = ofLength(room);
  expect(boundChanges(fitting) === fitting).toBe(true);
  expect(boundChanges(ofLength(room + 1))).toEqual([{ field: "body", before: 1, after: null, omitted: ["after"] }]);
});

test("the largest values are omitted first, by their size when escaped", () => {
  const bounded = boundChanges([
    { field: "a", before: "x".repeat(7e6), after: "\u0001".repeat(2e6) },
    { field: "b", before: "x".repeat(7.5e6), after: "x".repeat(6e6) },
    { field: "c", before: null, after: 1 },
  ]);
  expect(bounded.map(({ omitted }) => omitted)).toEqual([["after"], ["before"], undefined]);
  expect(bytesOf(bounded)).toBeLessThanOrEqual(MAX_CHANGES_BYTES);
});

test("when the names alone are too large, top-level fields stand for them", () => {
  const leaves = Array.from({ length: 200 }, (_, n) => ({
    field: `data.${"k".repeat(1e5)}.${n}`,
    before: 1,
    after: 2,
  }));
  expect(boundChanges([...leaves, { field: "title", before: "a", after: "b" }])).toEqual([
    { field: "data", before: null, after: null, omitted: ["before", "after"] },
    { field: "title", before: "a", after: "b" },
  ]);
});
