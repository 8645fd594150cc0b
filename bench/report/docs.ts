import { readFileSync, writeFileSync } from "node:fs";
import { chartOf } from "./chart.ts";
import type { Results } from "./results.ts";
import { headlinesOf, tableOf } from "./table.ts";

const PAGE = new URL("../../docs/performance.md", import.meta.url);
const README = new URL("../../README.md", import.meta.url);
const FIGURES = /(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)/s;

function replaceFigures(file: URL, figures: string): void {
  const page = readFileSync(file, "utf8");
  if (!FIGURES.test(page)) throw new Error(`${file.pathname} has lost the markers around its figures.`);
  writeFileSync(
    file,
    page.replace(FIGURES, () => figures),
  );
}

/** Rewrites the figures of docs/performance.md and the README, and the chart. */
export function writeDocs(results: Results): void {
  const cases = Object.values(results);
  if (!cases.length) throw new Error("There are no results yet. Run `npm run bench` first.");
  const tables = [...new Set(cases.map((result) => result.conditions))].map((shared) => {
    const figures = cases.filter((result) => result.conditions === shared).flatMap((result) => result.figures);
    return `${shared}\n\n${tableOf(figures)}\n`;
  });
  const all = cases.flatMap((result) => result.figures);
  replaceFigures(PAGE, ["![Throughput as a multiple of each peer's](performance.svg)\n", ...tables].join("\n"));
  replaceFigures(README, `${headlinesOf(all)}\n`);
  writeFileSync(new URL("performance.svg", PAGE), chartOf(all));
}
