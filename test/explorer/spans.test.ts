import { expect, test } from "vitest";
import { addDays, cutPeriod } from "../../src/explorer/screens/period/spans.ts";
import { seeded } from "../chaos/random.ts";

test("a chart's spans hold every day of a period once, in 32 bars at most", () => {
  const { below, pick } = seeded(1, "spans");
  const units = new Set<string>();
  for (let round = 0; round < 40; round++) {
    const last = addDays("2024-01-01", below(800));
    const first = addDays(last, -below(pick([32, 220, 900, 2800, 11_000, 100_000, 370_000])));
    const { unit, spans } = cutPeriod({ first, last });
    units.add(unit);
    expect(spans.length).toBeLessThanOrEqual(32);
    const starts = [...spans.map((span) => span.first), addDays(last, 1)];
    expect(starts).toEqual([first, ...spans.map((span) => addDays(span.last, 1))]);
  }
  expect(units.size).toBe(7);
});

test("weeks start on Monday, and the first and last are partial", () => {
  const { unit, spans } = cutPeriod({ first: "2024-02-01", last: "2024-03-05" });
  expect([unit, spans[0], spans.at(-1)]).toEqual([
    "week",
    { first: "2024-02-01", last: "2024-02-04" },
    { first: "2024-03-04", last: "2024-03-05" },
  ]);
});
