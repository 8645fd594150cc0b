import { hash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf } from "../../src/client/index.ts";

test("the digest orders ids by their UTF-8 bytes", async () => {
  const id = fc.string({ unit: fc.constantFrom("a", "B", "\u0001", "é", "\ufb01", "😀") });
  const property = fc.asyncProperty(fc.uniqueArray(id), async (ids) => {
    const lines = ids
      .toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
      .map((id) => `${id}\t${hash("sha256", '{"a":2,"b":1}')}\n`);
    const records = ids.map((id) => ({ id, document: { b: 1, a: 2 } }));
    expect(await digestOf("public.votes", records)).toBe(hash("sha256", lines.join("")));
  });
  await fc.assert(property, { seed: 20 });
});
