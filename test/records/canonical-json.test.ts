import canonicalize from "canonicalize";
import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson } from "../../src/records/content.ts";

test("canonical JSON is what RFC 8785's reference library gives", () => {
  const name = fc.oneof(fc.string({ unit: "binary" }), fc.nat(300).map(String), fc.constantFrom("toJSON", "__proto__"));
  const value = fc.jsonValue({ stringUnit: "binary", maxDepth: 3 });
  const wide = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [n % 2 ? `${n}` : `é${n}`, -0]));
  fc.assert(
    fc.property(fc.dictionary(name, value), (document: any) => {
      expect(canonicalJson(document)).toBe(canonicalize(document));
    }),
    { seed: 1, numRuns: 300, examples: [[wide], [{ "\u{1f600}": 1e21, "\ufb33": 1e-7, "\u2028\x7f": [[], {}] }]] },
  );
});

test("a number past a double's range has no canonical form", () => {
  expect(() => canonicalJson(JSON.parse('{"a":[1e999]}'))).toThrow();
});
