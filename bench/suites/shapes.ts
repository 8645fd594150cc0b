// Queries that nobody tuned for: generated from a seed, sent with a key, and with the same warm-up for both sides.
import { seeded } from "../data/random.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import { type Figure, ratioOf } from "../harness/figure.ts";
import { loader, type Requests } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";
import type { Environment } from "../harness/processes.ts";
import { alternate, pluck } from "../harness/rounds.ts";
import { checkSameData } from "../harness/same-data.ts";
import { whileWriting } from "../harness/writer.ts";
import { runPeerSql, startPostGraphile } from "../peers/postgraphile/start.ts";
import { counted, short } from "../report/numbers.ts";
import { type Shape, shapeOf, TYPICAL_SHAPES } from "../shapes/operations.ts";
import { draws, feedPages, type Site } from "./queries.ts";
import { peerRequests } from "./reads.ts";
import { checkTotals, writtenWords } from "./search.ts";
import { catalogueSite, proKey } from "./site.ts";

const SHAPES = 12;
/** For each shape, on each side. */
const WARM_UP_SECONDS = 8;

type Side = [url: string, requests: Requests];

/** Both sides' requests, once they have been found to give the same data. */
async function sidesOf(shape: Shape, site: Site, key: string, peerUrl: string): Promise<[Side, Side]> {
  const [query, peerQuery] = shape.queries;
  const data = { records: site.records, words: writtenWords(site) };
  const drawn =
    shape.kind === "feed" ? await feedPages(site) : { variables: draws((random) => shape.draw(random, data)) };
  const ours = { ...drawn, query, key };
  const sides: [Side, Side] = [
    [site.url, ours],
    [peerUrl, await peerRequests(peerUrl, peerQuery, ours)],
  ];
  await (shape.kind === "search" ? checkTotals : checkSameData)(...sides);
  return sides;
}

/** A figure for each shape, named for its kind. */
async function compare(bench: Bench, all: Shape[], records: number, env: Environment = {}): Promise<Figure[]> {
  const site = await catalogueSite(bench, env, records);
  const { databaseUrl } = site;
  for (const file of ["plain.sql", "history.sql"]) await runPeerSql(databaseUrl, file);
  await sql(databaseUrl, all.map(({ peerSql }) => peerSql).join(";"));
  await sql(databaseUrl, "VACUUM ANALYZE peer.call, peer.version, peer.change");
  const peer = await startPostGraphile(bench, databaseUrl);
  const key = await proKey(bench, site);
  const checked = [];
  for (const shape of all) checked.push({ shape, sides: await sidesOf(shape, site, key, peer.url) });

  const figures: Figure[] = [];
  for (const { shape, sides } of checked) {
    const contenders = { ours: await loader(bench, ...sides[0]), baseline: await loader(bench, ...sides[1]) };
    const { ours, baseline } = await whileWriting(databaseUrl, records, async () => {
      for (const load of Object.values(contenders)) await load(WARM_UP_SECONDS);
      return alternate(bench.options.rounds, contenders);
    });
    const rates = { ours: pluck(ours, "rate"), baseline: pluck(baseline, "rate"), baselineName: "PostGraphile" };
    const figure = { name: shape.kind, unit: "requests/s", ...rates };
    figures.push(figure);
    console.error(
      `  ${short(ratioOf(figure) as number)}× at ${rates.ours.map(short).join(" ")}/s: ${shape.queries[0]}`,
    );
  }
  return figures;
}

async function generated(bench: Bench, records: number, env: Environment, title: string): Promise<Figure[]> {
  const { seed } = bench.options;
  console.error(`  seed ${seed}`);
  const random = seeded(seed);
  const all = Array.from({ length: SHAPES }, (_, index) => shapeOf(random, index));
  const figures = await compare(bench, all, records, env);
  figures.sort((a, b) => (ratioOf(a) as number) - (ratioOf(b) as number));
  const ranked = (rank: string, index: number, atLeast: number): Figure => {
    const figure = figures[index] as Figure;
    const name = `Generated queries, ${counted(records, "records")}${title}, ${rank} (a ${figure.name}, seed ${seed})`;
    return { ...figure, name, target: { atLeast }, headline: true };
  };
  return [ranked("the median", (SHAPES - 1) >> 1, 3), ranked("the worst", 0, 2)];
}

const smallSize = (bench: Bench) => Math.max(2_000, bench.scaled(20_000));

async function typical(bench: Bench): Promise<Figure[]> {
  const figures = await compare(bench, Object.values(TYPICAL_SHAPES), smallSize(bench));
  return Object.keys(TYPICAL_SHAPES).map((title, index) => ({
    ...(figures[index] as Figure),
    name: `${title}, ${counted(smallSize(bench), "records")}`,
    target: { atLeast: 4 },
    headline: true,
  }));
}

export const shapes: Suite = {
  small: (bench) => generated(bench, smallSize(bench), {}, ""),
  large: (bench) => generated(bench, bench.records, { TIDEMARK_CACHE_MB: "64" }, " and 64 MB of cache"),
  typical,
};
