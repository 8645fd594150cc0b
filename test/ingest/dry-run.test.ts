import { expect, test } from "vitest";
import { replayListings } from "../../src/ingest/replay.ts";
import { call, startTidemark } from "../support/tidemark.ts";

test("a dry run of a replay reports what the replay then does", async () => {
  const t = await startTidemark();
  const listings = ["ab", "a", "ab", "a", "ab"].map((keys, index) => ({
    name: `listing ${index + 1}`,
    observedAt: new Date(Date.UTC(2020, 0, index + 1)).toISOString(),
    open: () => ({ entries: [[...keys].map((key) => ({ document: call(key), place: key }))] }),
  }));
  const report = { created: 2, updated: 0, unchanged: 4, removed: 2, restored: 2 };
  expect(await replayListings(t.db, listings, { source: "test", complete: true, dryRun: true })).toEqual(report);
  expect(await t.sql("SELECT FROM tidemark.version")).toEqual([]);
  expect(await replayListings(t.db, listings, { source: "test", complete: true })).toEqual(report);
});
