import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { emptySet } from "../data/data-sets.ts";
import { type Random, seeded } from "../data/random.ts";
import { REWRITES, reviewSet, sizesOf } from "../data/reviews.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { ask, loader } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";
import { alternate, pluck, secondsOf } from "../harness/rounds.ts";
import { checkSameData } from "../harness/same-data.ts";
import { startPostGraphile, WARM_UP_SECONDS } from "../peers/postgraphile/start.ts";

const DRAWS = 50_000;
const MANY_TABLES = 200;
const REVIEW = "reviewId bookId readerId city stars body posted";

type Sizes = ReturnType<typeof sizesOf>;

function drawn(draw: (random: Random) => object): object[] {
  const random = seeded(16);
  return Array.from({ length: DRAWS }, () => draw(random));
}

async function reviewSite(bench: Bench) {
  const databaseUrl = await bench.database(await reviewSet(bench));
  const rewrites = await sql<{ at: Date }>(databaseUrl, "SELECT at FROM public.rewrite ORDER BY at");
  const { url } = await bench.serve({ DATABASE_URL: databaseUrl });
  return { url, databaseUrl, instants: rewrites.map(({ at }) => at.toISOString()), sizes: sizesOf(bench) };
}

const besidePeer =
  (name: string, queries: { ours: string; theirs: string }, draw: (random: Random, sizes: Sizes) => object) =>
  async (bench: Bench): Promise<Figure[]> => {
    const { url, databaseUrl, sizes } = await reviewSite(bench);
    const peer = await startPostGraphile(bench, databaseUrl);
    const variables = drawn((random) => draw(random, sizes));
    const ours = { query: queries.ours, variables };
    const theirs = { query: queries.theirs, variables };
    await checkSameData([url, ours], [peer.url, theirs]);
    const contenders = { ours: await loader(bench, url, ours), peer: await loader(bench, peer.url, theirs) };
    for (const load of Object.values(contenders)) await load(WARM_UP_SECONDS);
    const loads = await alternate(bench.options.rounds, contenders);
    const rates = { ours: pluck(loads.ours, "rate"), baseline: pluck(loads.peer, "rate") };
    const title = `Typed table of ${sizes.reviews.toLocaleString("en")} rows: ${name}`;
    return [
      {
        name: title,
        unit: "requests/s",
        ...rates,
        baselineName: "PostGraphile",
        target: { atLeast: 2 },
        headline: true,
      },
    ];
  };

/** A cost is the inverse of a rate under load. */
async function past(bench: Bench): Promise<Figure[]> {
  const { url, instants, sizes } = await reviewSite(bench);
  const { books, busyBooks, reviews } = sizes;
  const histories = {
    "one version": (random: Random) => busyBooks + random.below(books - busyBooks),
    [`${REWRITES + 1} versions`]: (random: Random) => random.below(busyBooks),
  };
  const reads = [
    ["a row by key", `review(reviewId: $key) { ${REVIEW} }`, Math.floor(reviews / books)],
    ["a page of 20 children", `book(bookId: $key) { title reviewCollection(first: 20) { nodes { ${REVIEW} } } }`, 1],
  ] as const;
  const figures: Figure[] = [];
  for (const [name, field, rowsPerBook] of reads) {
    for (const [history, bookOf] of Object.entries(histories)) {
      const query = `query ($key: Int!, $at: DateTime) { tables(at: $at) { ${field} } }`;
      const keyOf = (random: Random) => bookOf(random) + books * random.below(rowsPerBook);
      const variables = drawn((random) => ({ key: keyOf(random), at: random.pick(instants) }));
      assert.match(JSON.stringify(await ask(url, query, variables[0])), /"stars":\d/);
      const contenders = {
        past: await loader(bench, url, { query, variables }),
        now: await loader(bench, url, { query, variables: drawn((random) => ({ key: keyOf(random) })) }),
      };
      for (const load of Object.values(contenders)) await load();
      const loads = await alternate(bench.options.rounds, contenders);
      const costs = (side: "past" | "now") => pluck(loads[side], "rate").map((rate) => 1e6 / rate);
      const figure = { name: `In the past: ${name}, rows with ${history}`, unit: "µs", ours: costs("past") };
      figures.push({ ...figure, baseline: costs("now"), baselineName: "now", target: { atMost: 3 } });
    }
  }
  return figures;
}

/** A filter that few rows pass, so that no page ends the search early. */
async function pastFilter(bench: Bench): Promise<Figure[]> {
  const { url, databaseUrl, instants, sizes } = await reviewSite(bench);
  const random = seeded(16);
  const query = `query ($at: DateTime, $city: String) { tables(at: $at) {
    reviewCollection(filter: { city: { eq: $city } }, first: 20) { totalCount nodes { ${REVIEW} } } } }`;
  async function measure() {
    const variables = { at: random.pick(instants), city: `City ${random.below(sizes.cities)}` };
    return 1000 * (await secondsOf(() => ask(url, query, variables)));
  }
  const { scanned } = await alternate(bench.options.rounds, { scanned: measure });
  await bench.tidemark(databaseUrl, "track", "peer.review", "--index", "city");
  await measure();
  const { indexed } = await alternate(bench.options.rounds, { indexed: measure });
  const name = `In the past: a counted page of ${sizes.reviews.toLocaleString("en")} rows by any filter`;
  return [
    { name, unit: "ms", ours: scanned },
    { name: `${name}, with track --index`, unit: "ms", ours: indexed },
  ];
}

async function manyTables(bench: Bench): Promise<Figure[]> {
  const empty = await emptySet(bench);
  const [bare, full] = [await bench.database(empty), await bench.database(empty)];
  const names = Array.from({ length: MANY_TABLES }, (_, number) => `table_${number}`);
  const columns = `id int PRIMARY KEY, name text, note text, amount numeric, count bigint, is_open boolean, due date,
    seen timestamptz, tags text[], facts jsonb`;
  const links = (number: number) => (number ? `, parent_id int REFERENCES table_${number >> 1}` : "");
  await sql(full, names.map((name, number) => `CREATE TABLE ${name} (${columns}${links(number)})`).join(";"));
  await bench.tidemark(full, "track", ...names, "--public");
  const firstAnswer = (DATABASE_URL: string, query: string) => () =>
    bench.scope(() => secondsOf(async () => ask((await bench.serve({ DATABASE_URL })).url, query)));
  const starts = await alternate(bench.options.rounds, {
    bare: firstAnswer(bare, "{ __typename }"),
    full: firstAnswer(full, "{ tables { table1(rowId: 1) { name } } }"),
  });

  const { url } = await bench.serve({ DATABASE_URL: full });
  let added = 0;
  async function migrate() {
    await sql(full, `ALTER TABLE table_1 ADD added${++added} int`);
    await bench.tidemark(full, "track", "table_1", "--serve", `added${added}`);
    const isServed = () => ask(url, `{ tables { table1(rowId: 1) { added${added} } } }`).then(Boolean, () => false);
    return secondsOf(async () => {
      while (!(await isServed())) await sleep(20);
    });
  }
  const { reloads } = await alternate(bench.options.rounds, { reloads: migrate });
  const extra = starts.full.map((seconds, round) => seconds - (starts.bare[round] as number));
  return [
    { name: `What ${MANY_TABLES} tracked tables add to start-up`, unit: "s", ours: extra, target: { atMost: 2 } },
    { name: `From track to the new schema, with ${MANY_TABLES} tables`, unit: "s", ours: reloads },
  ];
}

async function mirrorTable(bench: Bench): Promise<Figure[]> {
  const { url, sizes } = await reviewSite(bench);
  const { runs } = await alternate(bench.options.rounds, {
    runs: () =>
      bench.scope(async () => {
        const into = await bench.database();
        const { output, seconds } = await bench.tidemark(
          {},
          "mirror",
          url,
          "--subject",
          "peer.review",
          "--into",
          into,
          "--json",
        );
        assert.equal(JSON.parse(output).upserted, sizes.reviews);
        return sizes.reviews / seconds;
      }),
  });
  return [{ name: "First copy of a tracked table into Postgres", unit: "rows/s", ours: runs }];
}

export const tables: Suite = {
  row: besidePeer(
    "a row by key",
    {
      ours: `query ($key: Int!) { tables { review(reviewId: $key) { ${REVIEW} } } }`,
      theirs: `query ($key: Int!) { reviewByReviewId(reviewId: $key) { ${REVIEW} } }`,
    },
    (random, { reviews }) => ({ key: random.below(reviews) }),
  ),
  page: besidePeer(
    "a filtered page of 50",
    {
      ours: `query ($city: String) { tables {
        reviewCollection(filter: { city: { eq: $city } }, first: 50) { nodes { ${REVIEW} } pageInfo { hasNextPage } } } }`,
      theirs: `query ($city: String) {
        allReviews(condition: { city: $city }, first: 50) { nodes { ${REVIEW} } pageInfo { hasNextPage } } }`,
    },
    (random, { cities }) => ({ city: `City ${random.below(cities)}` }),
  ),
  relations: besidePeer(
    "20 parents, 5 children of each, and their other parent",
    {
      ours: `query ($shelf: Int) { tables { bookCollection(filter: { shelf: { eq: $shelf } }, first: 20) { nodes {
        bookId title price reviewCollection(first: 5) { nodes { reviewId stars body reader { name joined } } } } } } }`,
      theirs: `query ($shelf: Int) { allBooks(condition: { shelf: $shelf }, first: 20) { nodes {
        bookId title price reviewsByBookId(first: 5) { nodes { reviewId stars body readerByReaderId { name joined } } } } } }`,
    },
    (random, { shelves }) => ({ shelf: random.below(shelves) }),
  ),
  past,
  filter: pastFilter,
  startup: manyTables,
  mirror: mirrorTable,
};
