import fc from "fast-check";
import { expect, test } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";

const LABELS = [
  "a",
  "a b",
  "B",
  "region-with-a-long-name-1",
  "region-with-a-long-name-2",
  "é",
  "\uff5e",
  "🌊",
  "45",
  "45200000",
  "45210000-2",
  "72000000",
];

test("a list is the same when its walk skips rows by their first and last label", async () => {
  const t = await startTidemark();
  const labels = fc.subarray(LABELS, { maxLength: 3 });
  const drawn = fc.sample(fc.record({ regions: labels, topics: labels }), { seed: 5, numRuns: 300 });
  await t.import(
    drawn.map((fields, n) => call(`n${n}`, fields)),
    { subject: "notice" },
  );
  const query = "query ($filter: RecordFilter) { notices(filter: $filter, first: 15) { nodes { id } } }";
  const wanted = [...LABELS.map((label) => [label]), ["a", "region-with-a-long-name-2"], ["4521", "72"]];
  for (const filter of wanted.flatMap((list) => [{ regions: list }, { topics: list }])) {
    // The first full page is what makes the labels known as common.
    const first = await t.query(query, { filter });
    expect(await t.query(query, { filter })).toEqual(first);
    if (filter.topics) expect(first.notices.nodes).toHaveLength(15);
  }
});
