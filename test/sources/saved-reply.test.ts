import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { readReply } from "../../src/ingest/files/saved-reply.ts";
import { withSpool } from "../../src/ingest/files/spool.ts";
import { builtInSources } from "../../src/ingest/sources/index.ts";

function read(text: string) {
  const stored = { name: "reply.json", open: () => Readable.from([Buffer.from(text)]) };
  return withSpool((spool) => readReply(builtInSources.ocds, { path: stored.name, stored }, spool));
}

test("a saved reply's malformed number is read as in a pull, and other faults are still named", async () => {
  const reply =
    '{"releases": [{"ocid": "p", "tender": {"title": "007", "value": {"amount": 0250, "currency": "GBP"}}}\n]}';
  expect(await read(reply)).toMatchObject([{ document: { titles: { en: "007" }, estimated_value: { amount: 250 } } }]);
  await expect(read(reply.slice(0, -1))).rejects.toThrow(/reply.json.*is not valid JSON/);
});
