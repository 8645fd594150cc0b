// A page costs the same wherever it lies, and takes as many queries whatever its size. All without the cache.
import type { Bench, Suite } from "../harness/bench.ts";
import { type Figure, median } from "../harness/figure.ts";
import { ask } from "../harness/http.ts";
import { alternate } from "../harness/rounds.ts";
import { READS } from "./queries.ts";
import { catalogueSite, compareCosts, NO_CACHE } from "./site.ts";

const REPEATS = 5;

const NESTED_PAGE = `query ($first: Int) {
  changes(first: $first) { nodes { seq snapshot { validTo changes { field } } } }
  subsidies(first: $first) { nodes { source { id } versions(first: 2) { nodes { version } } asOf(at: "2025-03-15") { version } } }
}`;

const endToStart =
  (read: "feed" | "history" | "sync") =>
  async (bench: Bench): Promise<Figure[]> => {
    const { name, requests } = READS[read];
    const site = await catalogueSite(bench, NO_CACHE);
    const [end, start] = [await requests(site, [0.95, 1]), await requests(site, [0, 0.05])];
    const costs = await compareCosts(bench, [site.url, end], [site.url, start]);
    const dearer = median(costs.ours) >= median(costs.baseline);
    // Neither end may be the slow one, so the dearer is held against the other.
    const sides = dearer ? costs : { ...costs, ours: costs.baseline, baseline: costs.ours };
    const [slow, fast] = dearer ? ["end", "start"] : ["start", "end"];
    return [{ name: `${name}, at the ${slow}`, ...sides, baselineName: `at the ${fast}`, target: { atMost: 1.5 } }];
  };

async function queries(bench: Bench): Promise<Figure[]> {
  const { url, databaseUrl } = await catalogueSite(bench, NO_CACHE);
  const pageOf = (first: number) => async () => {
    const repeat = async () => {
      for (let done = 0; done < REPEATS; done++) await ask(url, NESTED_PAGE, { first });
    };
    return (await bench.postgres.countStatements(databaseUrl, repeat)) / REPEATS;
  };
  // New connections run statements of their own.
  await pageOf(200)();
  const counts = await alternate(bench.options.rounds, { ours: pageOf(200), baseline: pageOf(10) });
  const name = "Queries for a nested page of 200";
  return [{ name, unit: "queries", ...counts, baselineName: "page of 10", target: { atMost: 1.5 } }];
}

export const depth: Suite = {
  feed: endToStart("feed"),
  history: endToStart("history"),
  sync: endToStart("sync"),
  queries,
};
