import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { COMMON_WORDS, REGIONS } from "../data/documents.ts";
import { seeded } from "../data/random.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import { type Figure, percentile } from "../harness/figure.ts";
import type { HeavyKind } from "../harness/heavy-caller.ts";
import { ask } from "../harness/http.ts";
import { runNode } from "../harness/processes.ts";
import { alternate, secondsOf } from "../harness/rounds.ts";
import { catalogueSite } from "./site.ts";

const HEAVY_CALLER = fileURLToPath(new URL("../harness/heavy-caller.ts", import.meta.url));
const KINDS: HeavyKind[] = ["long filters", "counts", "large responses", "new queries"];
const EVERY_MS = 100;

const SEARCH = `query ($q: String, $region: String!) {
  subsidies(q: $q, filter: { regions: [$region] }, first: 20) { totalCount nodes { id title status } }
}`;

async function besideHeavyCaller(bench: Bench): Promise<Figure[]> {
  const { url, databaseUrl } = await catalogueSite(bench);
  const seconds = bench.options.seconds * 5;
  const random = seeded(6);
  const keyOn = async (plan: string): Promise<string> =>
    JSON.parse((await bench.tidemark(databaseUrl, "keys", "create", "--plan", plan, "--json")).output).key;
  const key = await keyOn("pro");

  /** Searches go out on a schedule, answered or not, so that a stall counts for every one that it delays. */
  async function p99(): Promise<number> {
    const times: Promise<number>[] = [];
    for (let sent = 0, start = performance.now(); sent < (seconds * 1000) / EVERY_MS; sent++) {
      await sleep(start + sent * EVERY_MS - performance.now());
      const variables = { q: random.pick(COMMON_WORDS), region: random.pick(REGIONS) };
      times.push(secondsOf(() => ask(url, SEARCH, variables, key)));
    }
    return 1000 * percentile(await Promise.all(times), 0.99);
  }

  const beside = (kind: HeavyKind) => async () => {
    const args = ["--import", import.meta.resolve("tsx"), HEAVY_CALLER, url, await keyOn("free"), kind, `${seconds}`];
    const [time, { output }] = await Promise.all([p99(), runNode(args, {})]);
    const { served, RATE_LIMITED: _, ...others } = JSON.parse(output);
    assert(served && !Object.keys(others).length, `The heavy requests are not within the limits: ${output}`);
    return time;
  };

  await p99();
  const loaded = Object.fromEntries(KINDS.map((kind) => [kind, beside(kind)]));
  const times = await alternate<string, number>(bench.options.rounds, { quiet: p99, ...loaded });
  return KINDS.map((kind) => ({
    name: `Search p99, beside a free caller's ${kind}`,
    unit: "ms",
    ours: times[kind] as number[],
    baseline: times.quiet,
    baselineName: "alone",
    target: { atMost: 3 },
  }));
}

export const fairness: Suite = { search: besideHeavyCaller };
