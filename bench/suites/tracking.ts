import type { Suite } from "../harness/bench.ts";
import type { Target } from "../harness/figure.ts";

function targetOf(words: string): Target | undefined {
  if (words === "none") return undefined;
  const atMost = words === "faster" ? 1 : Number(/^at most ([\d.]+) times$/.exec(words)?.[1]);
  if (!atMost) throw new Error(`Unknown target: ${words}`);
  return { atMost };
}

export const tracking: Suite = {
  async writes(bench) {
    const { benchTracking } = await import("../tracking.ts");
    const comparisons = await benchTracking(await bench.database(), bench.options.scale);
    return comparisons.map((comparison) => ({ ...comparison, target: targetOf(comparison.target) }));
  },
};
