import { type Figure, isMet, ratioOf } from "../harness/figure.ts";
import { short } from "./numbers.ts";

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [1100, 570, 980, 62, 24];
const TICKS = [0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000];

const STYLE = `
  svg { font: 13px system-ui, sans-serif; --paper: #fff; --ink: #1f2328; --faint: #d8dee4; --met: #0b7285; --missed: #d9480f }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #e6edf3; --faint: #30363d; --met: #3bc9db; --missed: #ff922b }
  }
  text { fill: var(--ink); dominant-baseline: middle } .heading { font-weight: 600 } .note { opacity: .7 }
  .paper { fill: var(--paper) } .met { fill: var(--met) } .missed { fill: var(--missed) }
  .grid { stroke: var(--faint) } .target { stroke: var(--ink); stroke-width: 2 }`;

const text = (x: number, y: number, words: string, attributes = "") =>
  `<text x="${x}" y="${y}" ${attributes}>${words.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`;

const upright = (x: number, from: number, to: number, kind: string) =>
  `<line class="${kind}" x1="${x}" x2="${x}" y1="${from}" y2="${to}"/>`;

/** A bar for each headline ratio, from the peer's speed to ours, with a mark at the target. */
export function chartOf(figures: Figure[]): string {
  const bars = figures.flatMap((figure) => {
    const { headline, target, name, baselineName } = figure;
    if (!headline || !target || !("atLeast" in target)) return [];
    return [{ name, baselineName, ratio: ratioOf(figure) ?? 1, goal: target.atLeast, met: isMet(figure, target) }];
  });
  const values = [1, ...bars.flatMap(({ ratio, goal }) => [ratio, goal])];
  const least = TICKS.findLast((tick) => tick <= Math.min(...values)) ?? Math.min(...values);
  const most = Math.max(2, ...values) * 1.05;
  const xOf = (ratio: number) => Math.round(LEFT + ((RIGHT - LEFT) * Math.log(ratio / least)) / Math.log(most / least));

  const marks: string[] = [];
  let y = TOP;
  bars.forEach(({ name, baselineName, ratio, goal, met }, index) => {
    if (baselineName !== bars[index - 1]?.baselineName) {
      marks.push(text(16, y + 8, `Against ${baselineName}`, 'class="heading"'));
      y += ROW + 8;
    }
    const [from, to] = [xOf(Math.min(1, ratio)), xOf(Math.max(1, ratio))];
    marks.push(
      text(16, y, name),
      `<rect class="${met ? "met" : "missed"}" x="${from}" y="${y - 7}" width="${to - from}" height="14" rx="2"/>`,
      upright(xOf(goal), y - 10, y + 10, "target"),
      text(Math.max(to, xOf(goal)) + 8, y, `${short(ratio)}×${met ? "" : " missed"}`),
    );
    y += ROW;
  });
  const grid = TICKS.filter((tick) => tick >= least && tick <= most).flatMap((tick) => [
    upright(xOf(tick), TOP + 12, y - 8, "grid"),
    text(xOf(tick), y + 6, `${tick}×`, 'class="note" text-anchor="middle"'),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 28}" width="${WIDTH}" role="img">`,
    `<title>Tidemark's throughput as a multiple of each peer's</title><style>${STYLE}</style>`,
    '<rect class="paper" width="100%" height="100%"/>',
    text(16, 22, "Throughput as a multiple of the peer's", 'class="heading" font-size="16"'),
    text(16, 42, "Medians, on a logarithmic scale. The upright mark is the target.", 'class="note"'),
    ...grid,
    ...marks,
    "</svg>\n",
  ].join("\n");
}
