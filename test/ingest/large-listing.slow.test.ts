import { expect, test } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";

test("70,000 records and one of 100 kB go in one listing", async () => {
  const t = await startTidemark();
  const description = "🌊 tide ".repeat(10_000).trim();
  expect(
    await t.import([
      ...Array.from({ length: 70_000 }, (_, index) => call(`c${index}`)),
      call("big", { descriptions: { en: description } }),
    ]),
  ).toMatchObject({
    created: 70_001,
  });
  expect(await t.query(`{ changes(first: 0) { latestSeq } subsidy(id: "test:big") { description } }`)).toEqual({
    changes: { latestSeq: 70_001 },
    subsidy: { description },
  });
}, 300_000);
