import assert from "node:assert/strict";
import { COMMON_WORDS, documentOf, REGIONS, rareWordOf, TOPICS } from "../data/documents.ts";
import type { Random } from "../data/random.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import { type Figure, median } from "../harness/figure.ts";
import { ask, loader, type Requests } from "../harness/http.ts";
import { connect, sql } from "../harness/postgres.ts";
import type { Server } from "../harness/processes.ts";
import { alternate, pluck, secondsOf } from "../harness/rounds.ts";
import { checkSameData } from "../harness/same-data.ts";
import { whileWriting } from "../harness/writer.ts";
import { runPeerSql, startPostGraphile, WARM_UP_SECONDS } from "../peers/postgraphile/start.ts";
import { counted } from "../report/numbers.ts";
import { draws, fillSeconds, type Site } from "./queries.ts";
import { catalogueSite } from "./site.ts";

const SEARCH = `query ($q: String) {
  subsidies(q: $q, first: 20) { nodes { id title status applicationWindow { closesAt } } pageInfo { hasNextPage } }
}`;

const RANKED_SQL = `SELECT key, title, status, closes_at FROM peer.call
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

async function addPlainTable({ databaseUrl }: Site): Promise<void> {
  await runPeerSql(databaseUrl, "plain.sql");
  await sql(databaseUrl, "VACUUM ANALYZE peer.call");
}

/** Our side pays for HTTP and GraphQL too. */
export async function commonWord(bench: Bench, site: Site): Promise<Figure[]> {
  await addPlainTable(site);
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

const PAGE_INFO = "totalCount pageInfo { hasNextPage endCursor }";
const OUR_PAGE = `${PAGE_INFO} edges { cursor node { id title status applicationWindow { closesAt } source { id } } }`;
const PEER_PAGE = `${PAGE_INFO} edges { cursor node { id: key title status closesAt source: sourceBySourceId { id: rowId } } }`;
const COUNTS = ["statuses", "regions", "topics", "sources"].map((field) => `${field} { value count }`).join(" ");

/** Words of descriptions, so that each is asked for as often as it is written. Five letters leave out the stop words. */
export function writtenWords({ records }: Site): string[] {
  const documents = Array.from({ length: Math.min(records, 2_000) }, (_, record) => documentOf(record, 1));
  return documents.flatMap(({ descriptions }) => descriptions.en.match(/\w{5,}/g) ?? []);
}

function wordDraws(site: Site) {
  const words = writtenWords(site);
  return draws((random) => ({ q: random.pick(words) }));
}

const PAGES = {
  words: {
    name: "Search for a word, with its total",
    ours: `query ($q: String) { page: subsidies(q: $q, first: 20) { ${OUR_PAGE} } }`,
    peer: `query ($q: String) { page: search(q: $q, first: 20) { ${PEER_PAGE} } }`,
    variables: wordDraws,
  },
  filter: {
    name: "Search by region, topic and amount, with its total",
    ours: `query ($region: String!, $topic: String!, $amount: Float) { page: subsidies(first: 20, orderBy: CLOSES_SOONEST,
      filter: { regions: [$region], topics: [$topic], amountAtLeast: $amount }) { ${OUR_PAGE} } }`,
    peer: `query ($region: String!, $topic: String!, $amount: Float) {
      page: filtered(region: $region, topic: $topic, leastAmount: $amount, first: 20) { ${PEER_PAGE} } }`,
    variables: () =>
      draws((random) => ({
        region: random.pick(REGIONS),
        topic: random.pick(TOPICS),
        amount: 1000 * random.below(4000),
      })),
  },
  counts: {
    name: "Search for a word, with four counts",
    ours: `query ($q: String) { page: subsidies(q: $q, first: 20) { ${OUR_PAGE} counts { ${COUNTS} } } }`,
    peer: `query ($q: String) { page: search(q: $q, first: 20) { ${PEER_PAGE} } counts(q: $q) { nodes { field value count } } }`,
    variables: wordDraws,
  },
};

/** The two rank differently, and PostGraphile stems every title as English, so only their totals can be compared. */
export async function checkTotals(...sides: [string, Requests][]): Promise<void> {
  const totalOf = async ([url, { query, variables, key }]: [string, Requests]) => {
    let total = 0;
    for (const draw of variables.slice(0, 25)) {
      total += (await ask<{ page: { totalCount: number } }>(url, query, draw, key)).page.totalCount;
    }
    return total;
  };
  const [ours = 0, theirs = 0] = await Promise.all(sides.map(totalOf));
  assert(ours > 0 && Math.abs(ours / theirs - 1) < 0.02, `Tidemark found ${ours} and PostGraphile ${theirs}.`);
}

const besidePostGraphile =
  (page: keyof typeof PAGES) =>
  async (bench: Bench): Promise<Figure[]> => {
    const { name, ours, peer, variables: draw } = PAGES[page];
    const site = await catalogueSite(bench);
    await addPlainTable(site);
    const variables = draw(site);
    const ourSide: [string, Requests] = [site.url, { query: ours, variables }];
    const peerSide: [string, Requests] = [
      (await startPostGraphile(bench, site.databaseUrl)).url,
      { query: peer, variables },
    ];
    await (page === "filter" ? checkSameData : checkTotals)(ourSide, peerSide);
    const contenders = { ours: await loader(bench, ...ourSide), baseline: await loader(bench, ...peerSide) };
    const loads = await whileWriting(site.databaseUrl, site.records, async () => {
      await contenders.ours(fillSeconds("list", bench.options.scale));
      await contenders.baseline(WARM_UP_SECONDS);
      return alternate(bench.options.rounds, contenders);
    });
    const rates = { ours: pluck(loads.ours, "rate"), baseline: pluck(loads.baseline, "rate") };
    return [
      { name, unit: "requests/s", ...rates, baselineName: "PostGraphile", target: { atLeast: 3 }, headline: true },
    ];
  };

/** A node loads the index when it is first searched. */
export async function firstSearch(site: Site & Server): Promise<Figure[]> {
  const records = counted(site.records * site.copies, "records");
  const before = await site.memory();
  const seconds = await secondsOf(async () => assert.equal((await search(site, rareWordOf(0))).length, 5));
  const grownMb = (await site.memory()).residentMb - before.residentMb;
  return [
    { name: `A node's first search, ${records}`, unit: "s", ours: [seconds], target: { atMost: 5 } },
    { name: `Memory of a node's search index, ${records}`, unit: "MB", ours: [grownMb] },
  ];
}

export const searches: Suite = {
  words: besidePostGraphile("words"),
  filter: besidePostGraphile("filter"),
  counts: besidePostGraphile("counts"),
  common: async (bench) => commonWord(bench, await catalogueSite(bench)),
};
