import { useAnswer } from "../../api/use-query.ts";
import { Loaded } from "../../components/notes.tsx";
import { Tabs } from "../../components/tabs.tsx";
import type { KindCountsFragment } from "../../generated/graphql.ts";
import { type Address, addressOf, linkTo } from "../../navigation/address.ts";
import { readSearch, type Search } from "../search/search.ts";
import { BarChart } from "./bar-chart.tsx";
import { countEach } from "./count-each.ts";
import { instantsOf, KINDS, type Period, type Subset } from "./period.ts";
import { addDays, cutPeriod } from "./spans.ts";

const DIFF_COUNTS = {
  field: "catalogueDiff",
  types: { subject: "String!", filter: "RecordFilter", from: "DateTime!", to: "DateTime" },
  selection: "counts { added changed removed }",
};

export function ChangesChart({ address, subset, period }: { address: Address; subset: Subset; period: Period }) {
  const { unit, spans } = cutPeriod(period);
  const answer = useAnswer(
    async (from) => {
      const sets = spans.map((span) => ({ ...subset, ...instantsOf(span, period) }));
      return { unit, spans, found: await countEach<KindCountsFragment>(from, DIFF_COUNTS, sets) };
    },
    ["changes chart", subset, period],
  );
  const title = `Changes by ${unit}`;
  return (
    <section class="panel" aria-label={title}>
      <div class="chart-head">
        <h2>{title}</h2>
        <p class="faint">A record counts in each {unit} that it changed</p>
      </div>
      <Loaded answer={answer}>
        {({ unit, spans, found }) => (
          <BarChart
            title={title}
            series={KINDS}
            unit={unit}
            empty="Nothing changed in these days."
            bars={spans.map((span, index) => ({
              span,
              counts: KINDS.map(({ name }) => found[index]?.counts[name] ?? 0),
              href: linkTo({ ...span, tz: period.zone, kind: "" }, address),
            }))}
          />
        )}
      </Loaded>
    </section>
  );
}

const QUARTER = { name: "", text: "3 months", days: 91 };
const HORIZONS = [{ name: "month", text: "30 days", days: 30 }, QUARTER, { name: "year", text: "A year", days: 365 }];

const NO_PERIOD = { view: "", first: "", last: "", tz: "", kind: "", ahead: "" };

/** Each bar counts the very search that it links to. */
function deadlineSearches({ address, filter }: Search, { today, zone }: Period, days: number) {
  const [from, until] = [filter.closesAfter && address.get("from"), filter.closesBefore && address.get("until")];
  const horizon = addDays(today, days - 1);
  const { unit, spans } = cutPeriod({
    first: from && from > today ? from : today,
    last: until && until < horizon ? until : horizon,
  });
  const status = filter.statuses ?? ["OPEN", "ANNOUNCED"];
  const searches = spans.map((span) => ({
    span,
    href: linkTo({ ...NO_PERIOD, from: span.first, until: span.last, zone, status, order: "CLOSES_SOONEST" }, address),
  }));
  return { unit, searches };
}

export function DeadlinesChart({ search, period }: { search: Search; period: Period }) {
  const { address, subject } = search;
  const horizon = HORIZONS.find(({ name }) => name === address.get("ahead")) ?? QUARTER;
  const { unit, searches } = deadlineSearches(search, period, horizon.days);
  const answer = useAnswer(
    async (from) => {
      const field = subject === "notice" ? "notices" : "subsidies";
      const found = await countEach<{ totalCount: number }>(
        from,
        { field, types: { filter: "RecordFilter" }, selection: "totalCount" },
        searches.map(({ href }) => ({ filter: readSearch(addressOf(href)).filter })),
      );
      return { unit, bars: searches.map((each, index) => ({ ...each, counts: [found[index]?.totalCount ?? 0] })) };
    },
    ["deadlines chart", searches],
  );
  const tabs = HORIZONS.map(({ name, text }) => ({
    text,
    href: linkTo({ ahead: name }, address),
    isCurrent: name === horizon.name,
  }));
  return (
    <section class="panel" aria-label="Coming deadlines">
      <div class="chart-head">
        <h2>Coming deadlines</h2>
        <Tabs label="How far ahead" tabs={tabs} />
      </div>
      <Loaded answer={answer}>
        {(chart) => (
          <BarChart
            {...chart}
            title={`Deadlines by ${chart.unit}`}
            series={[{ name: "deadlines", text: "Deadlines" }]}
            empty="No deadline falls in this time."
          />
        )}
      </Loaded>
    </section>
  );
}
