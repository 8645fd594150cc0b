import "./bar-chart.css";
import { nameText } from "../../../records/wording.ts";
import { DataTable, Headings } from "../../components/data-table.tsx";
import { numberText } from "../../format.ts";
import { type Span, spanText, tickText, type Unit } from "./spans.ts";

export interface Bar {
  span: Span;
  /** One for each series. */
  counts: number[];
  /** Lists what it counts. */
  href: string;
}

interface Props {
  title: string;
  /** `name` is the class that colours it. */
  series: readonly { name: string; text: string }[];
  unit: Unit;
  bars: Bar[];
  empty: string;
}

const totalOf = ({ counts }: Bar) => counts.reduce((sum, count) => sum + count, 0);

/** A round number at or above `most`, whose half is whole. */
function axisTop(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most));
  const tops = [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((step) => step * power);
  return tops.find((top) => top >= most && top % 2 === 0) as number;
}

const MAX_TICKS = 4;

function Column({ bar, series, top }: { bar: Bar; series: Props["series"]; top: number }) {
  const parts = series.map((each, index) => ({ ...each, count: bar.counts[index] ?? 0 })).filter(({ count }) => count);
  const counts = parts.map(({ text, count }) => `${text}: ${numberText(count)}`);
  return (
    <a href={bar.href} aria-label={`${spanText(bar.span)}. ${counts.join(", ")}`}>
      <span class="stack" style={{ height: `${(100 * totalOf(bar)) / top}%` }}>
        {parts.map(({ name, count }) => (
          <span key={name} class={name} style={{ flexGrow: count }} />
        ))}
      </span>
      <span class="tip">
        <strong>{spanText(bar.span)}</strong>
        {counts.join(" · ")}
      </span>
    </a>
  );
}

/** Stacked bars over time, each a link, with the same numbers as a table below. */
export function BarChart({ title, series, unit, bars, empty }: Props) {
  const most = Math.max(0, ...bars.map(totalOf));
  if (!most) return <p class="no-bars">{empty}</p>;
  const top = axisTop(most);
  const tickEvery = Math.ceil(bars.length / MAX_TICKS);
  return (
    <>
      <div class="bar-chart">
        <div class="scale" aria-hidden="true">
          {[top, top / 2, 0].map((count) => (
            <span key={count}>{numberText(count)}</span>
          ))}
        </div>
        <ol aria-label={title}>
          {bars.map((bar, index) => (
            <li key={bar.span.first} aria-hidden={!totalOf(bar)}>
              {totalOf(bar) > 0 && <Column bar={bar} series={series} top={top} />}
              {index % tickEvery === 0 && index <= bars.length - tickEvery / 2 && (
                <span class="tick" aria-hidden="true">
                  {tickText(bar.span, unit)}
                </span>
              )}
            </li>
          ))}
        </ol>
      </div>
      <details class="numbers">
        <summary>
          Show the numbers<span class="unseen">: {title}</span>
        </summary>
        <DataTable label={`${title}, in numbers`}>
          <Headings names={[nameText(unit), ...series.map(({ text }) => text)]} />
          <tbody>
            {bars.map(({ span, counts, href }) => (
              <tr key={span.first}>
                <th scope="row">
                  <a href={href}>{spanText(span)}</a>
                </th>
                {counts.map((count, index) => (
                  <td key={series[index]?.name}>{numberText(count)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </DataTable>
      </details>
    </>
  );
}
