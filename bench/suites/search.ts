import assert from "node:assert/strict";
import { COMMON_WORDS, rareWordOf } from "../data/documents.ts";
import type { Random } from "../data/random.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import { type Figure, median } from "../harness/figure.ts";
import { ask, type Requests } from "../harness/http.ts";
import { connect } from "../harness/postgres.ts";
import { alternate, secondsOf } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";
import { draws, type Site } from "./queries.ts";
import { catalogueSite } from "./site.ts";

const SEARCH = `query ($q: String) {
  subsidies(q: $q, first: 20) { nodes { id title status applicationWindow { closesAt } } pageInfo { hasNextPage } }
}`;

const RANKED_SQL = `SELECT id, titles ->> 'en' AS title, status, closes_at FROM tidemark.subsidy
  WHERE words @@ websearch_to_tsquery('english', $1)
  ORDER BY ts_rank(words, websearch_to_tsquery('english', $1)) DESC LIMIT 20`;

const rareWord = (random: Random, { records, copies }: Site) => rareWordOf(random.below(records), random.below(copies));

const search = async ({ url }: Site, q: string) =>
  (await ask<{ subsidies: { nodes: unknown[] } }>(url, SEARCH, { q })).subsidies.nodes;

export async function rareSearches(site: Site): Promise<Requests> {
  const variables = draws((random) => ({ q: rareWord(random, site) }));
  for (const { q } of variables.slice(0, 20)) assert.equal((await search(site, q)).length, 5);
  return { query: SEARCH, variables };
}

/** Our side pays for HTTP and GraphQL too. */
export async function commonWord(bench: Bench, site: Site): Promise<Figure[]> {
  const client = await connect(site.databaseUrl);
  bench.defer(() => client.end());
  const contender = (find: (word: string) => Promise<unknown[]>) => {
    let asked = 0;
    return async () => {
      const times: number[] = [];
      for (const end = performance.now() + bench.options.seconds * 500; performance.now() < end; ) {
        const word = COMMON_WORDS[asked++ % COMMON_WORDS.length] as string;
        times.push(1000 * (await secondsOf(async () => assert.equal((await find(word)).length, 20))));
      }
      return median(times);
    };
  };
  const contenders = {
    ours: contender((word) => search(site, word)),
    baseline: contender(async (word) => (await client.query(RANKED_SQL, [word])).rows),
  };
  await alternate(1, contenders);
  const name = `Search for a common word, ${counted(site.records * site.copies, "records")}`;
  const times = await alternate(bench.options.rounds, contenders);
  return [{ name, unit: "ms", ...times, baselineName: "ranked SQL", target: { atMost: 1 } }];
}

export const searches: Suite = { common: async (bench) => commonWord(bench, await catalogueSite(bench)) };
