import { type Figure, isMet, median, ratioOf } from "../harness/figure.ts";
import { short } from "./numbers.ts";

const HEADER = ["Work", "Tidemark", "Against", "Ratio", "Target", "Result"];

function withSpread(samples: number[], unit: string): string {
  const spread = samples.length > 1 ? ` (${short(Math.min(...samples))}–${short(Math.max(...samples))})` : "";
  return `${short(median(samples))} ${unit}${spread}`;
}

function cellsOf(figure: Figure): string[] {
  const { name, unit, ours, baseline, baselineName, target } = figure;
  const ratio = ratioOf(figure);
  const bound = target && ("atLeast" in target ? `≥ ${short(target.atLeast)}` : `≤ ${short(target.atMost)}`);
  return [
    name,
    withSpread(ours, unit),
    baseline ? `${baselineName}: ${withSpread(baseline, unit)}` : "",
    ratio === undefined ? "" : `${short(ratio)}×`,
    bound ? `${bound}${baseline ? "×" : ` ${unit}`}` : "",
    target ? (isMet(figure, target) ? "met" : "MISSED") : "",
  ];
}

/** Markdown, padded so that it reads in a terminal too. */
export function tableOf(figures: Figure[]): string {
  const rows = figures.map(cellsOf);
  const widths = HEADER.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`;
  return [HEADER, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}

/** The headline figures, with their ratios alone. */
export function headlinesOf(figures: Figure[]): string {
  const rows = figures
    .filter(({ headline }) => headline)
    .map((figure) => `| ${figure.name} | ${figure.baselineName} | ${short(ratioOf(figure) as number)}× |`);
  return ["| Work | Against | Rate, as a multiple |", "|---|---|---|", ...rows].join("\n");
}
