/** Bounds the ratio of ours to the baseline or, without a baseline, our own value. */
export type Target = { atLeast: number } | { atMost: number };

/** One row of the table. It holds a sample per round. */
export interface Figure {
  name: string;
  unit: string;
  ours: number[];
  baseline?: number[];
  baselineName?: string;
  target?: Target;
  /** Shown in the chart. */
  headline?: boolean;
}

export function percentile(samples: number[], share: number): number {
  const sorted = Float64Array.from(samples).sort();
  const place = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  if (below === undefined || above === undefined) throw new Error("Nothing was measured.");
  return below + (above - below) * (place % 1);
}

export const median = (samples: number[]) => percentile(samples, 0.5);

export const ratioOf = ({ ours, baseline }: Figure) => baseline && median(ours) / median(baseline);

export function isMet(figure: Figure, target: Target): boolean {
  const value = ratioOf(figure) ?? median(figure.ours);
  return "atLeast" in target ? value >= target.atLeast : value <= target.atMost;
}
