import { describe, expect, test } from "vitest";
import { lacksPgBouncer } from "../operation/setup.ts";
import { runChaos } from "./chaos.ts";
import { FAULTS } from "./faults.ts";

describe.skipIf(lacksPgBouncer)("chaos", { timeout: 600_000 }, () => {
  test("one fault of each kind loses, repeats and reorders nothing", async ({ signal }) => {
    const report = await runChaos({ seed: 1, events: 3_000, faults: Object.keys(FAULTS).length }, signal);
    expect(report.problems).toEqual([]);
    for (const reader of report.readers)
      expect(reader).toMatchObject({ lost: 0, repeated: 0, outOfOrder: 0, invented: 0 });
    expect(report.digests.filter(({ equal }) => equal)).toHaveLength(6);
    expect(report.pastLimit).toBeGreaterThan(0);
    expect(report.events).toBeGreaterThanOrEqual(3_000);
    expect(new Set(report.faults)).toEqual(new Set(Object.keys(FAULTS)));
  });

  test("a planted fault fails the run", async ({ signal }) => {
    const report = await runChaos({ seed: 1, events: 1_500, faults: 1, plant: true }, signal);
    expect(report.passed).toBe(false);
    expect(report.readers[0].lost).toBeGreaterThan(0);
    expect(report.digests.filter(({ name, equal }) => equal && !name.includes("tracked"))).toEqual([]);
  });
});
