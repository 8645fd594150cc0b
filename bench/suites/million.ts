// Ten times the catalogue against the catalogue. Both run without the cache, which would hold more of the smaller.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { tenfoldSet } from "../data/data-sets.ts";
import { idOf } from "../data/documents.ts";
import { COPIES } from "../data/multiply.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { ask, type Requests } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";
import { alternate, secondsOf } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";
import { diffOf, exportMemory } from "./exports.ts";
import { askDigest, forEachRead, latestCursor, READS, type Site, SYNC_PAGE } from "./queries.ts";
import { commonWord, firstSearch, rareSearches } from "./search.ts";
import { catalogueSite, compareCosts, NO_CACHE, tenfoldSite } from "./site.ts";

const labels = ({ records }: Bench, name: string) => ({
  name: `${name}, ${counted(records * COPIES, "records")}`,
  baselineName: counted(records, "records"),
});

const growth =
  (name: string, requests: (site: Site) => Requests | Promise<Requests>, atMost = 1.5) =>
  async (bench: Bench): Promise<Figure[]> => {
    const [large, small] = [await tenfoldSite(bench, NO_CACHE), await catalogueSite(bench, NO_CACHE)];
    const costs = await compareCosts(bench, [large.url, await requests(large)], [small.url, await requests(small)]);
    return [{ ...labels(bench, name), ...costs, target: { atMost } }];
  };

/** What the reads below touch, in both data sets, with room to spare. */
const BUFFER_MB_PER_RECORD = 0.14;

const PREWARM = `CREATE EXTENSION IF NOT EXISTS pg_prewarm; SELECT pg_prewarm('tidemark.' || name)
  FROM unnest('{subsidy,version,version_pkey}'::text[]) name`;

/** The reads that pick pages from all over their tables, with those in Postgres's buffers on both sides. */
async function inMemory(bench: Bench): Promise<Figure[]> {
  await tenfoldSet(bench);
  async function measure() {
    const [large, small] = [await tenfoldSite(bench, NO_CACHE), await catalogueSite(bench, NO_CACHE)];
    for (const { databaseUrl } of [large, small]) await sql(databaseUrl, PREWARM);
    const figures: Figure[] = [];
    for (const { name, requests } of [READS.list, READS.record, READS.history]) {
      const costs = await compareCosts(bench, [large.url, requests(large)], [small.url, requests(small)]);
      figures.push({ ...labels(bench, `${name}, all in memory`), ...costs, target: { atMost: 1.5 } });
    }
    return figures;
  }
  const buffers = `shared_buffers = ${Math.ceil(bench.records * BUFFER_MB_PER_RECORD)}MB`;
  return bench.postgres.withSettings([buffers], () => bench.scope(measure));
}

const passOf = (changes: number) => async (site: Site) => {
  const variables = { after: await latestCursor(site.url) };
  const ids = Array.from({ length: changes }, (_, step) => idOf(step * Math.floor(site.records / changes)));
  await sql(site.databaseUrl, "UPDATE tidemark.subsidy SET issuer = clock_timestamp() WHERE id = ANY ($1)", [ids]);
  await sleep(1_000);
  const { sync } = await ask<{ sync: { nodes: unknown[] } }>(site.url, SYNC_PAGE, variables);
  assert.equal(sync.nodes.length, changes);
  return { query: SYNC_PAGE, variables: [variables] };
};

async function digest(bench: Bench): Promise<Figure[]> {
  const contender = (site: Site) => () => secondsOf(() => askDigest(site.url));
  const contenders = { ours: contender(await tenfoldSite(bench)), baseline: contender(await catalogueSite(bench)) };
  return [{ ...labels(bench, "Digest"), unit: "s", ...(await alternate(bench.options.rounds, contenders)) }];
}

export const million: Suite = {
  ...forEachRead((read) => growth(READS[read].name, READS[read].requests)),
  "empty-pass": growth("Empty sync pass", passOf(0)),
  "short-pass": growth("Sync pass of 100 changes", passOf(100)),
  rare: growth("Search for a rare word", rareSearches, 2),
  common: async (bench) => commonWord(bench, await tenfoldSite(bench)),
  diff: growth("catalogueDiff of 100 changes", diffOf(100)),
  export: async (bench) => exportMemory(bench, "csv", bench.postgres.urlOf(await tenfoldSet(bench)), COPIES),
  "first-search": async (bench) => firstSearch(await tenfoldSite(bench)),
  digest,
  "in-memory": inMemory,
};
