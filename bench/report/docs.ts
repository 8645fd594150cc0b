import { readFileSync, writeFileSync } from "node:fs";
import { chartOf } from "./chart.ts";
import type { Results } from "./results.ts";
import { tableOf } from "./table.ts";

const PAGE = new URL("../../docs/performance.md", import.meta.url);
const FIGURES = /(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)/s;

/** Rewrites the figures of docs/performance.md, and its chart. */
export function writeDocs(results: Results): void {
  const cases = Object.values(results);
  if (!cases.length) throw new Error("There are no results yet. Run `npm run bench` first.");
  const tables = [...new Set(cases.map((result) => result.conditions))].map((shared) => {
    const figures = cases.filter((result) => result.conditions === shared).flatMap((result) => result.figures);
    return `${shared}\n\n${tableOf(figures)}\n`;
  });
  const page = readFileSync(PAGE, "utf8");
  if (!FIGURES.test(page)) throw new Error("docs/performance.md has lost the markers around its figures.");
  const figures = ["![Throughput as a multiple of each peer's](performance.svg)\n", ...tables].join("\n");
  writeFileSync(
    PAGE,
    page.replace(FIGURES, () => figures),
  );
  writeFileSync(new URL("performance.svg", PAGE), chartOf(cases.flatMap((result) => result.figures)));
}
