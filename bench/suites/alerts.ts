import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { BatchRunner } from "../../src/alerts/matching/matching.ts";
import { openDatabase } from "../../src/db/database.ts";
import { publishCommitted } from "../../src/feed/publish/publish.ts";
import type { CatalogueDocument } from "../../src/records/document.ts";
import { type RecordFilter, tidyFilter } from "../../src/records/filter.ts";
import { AnalysedDocuments } from "../../src/search/analysed-documents.ts";
import { createMatcher } from "../../src/search/matcher.ts";
import { readSettings } from "../../src/settings.ts";
import { catalogueSet, emptySet, importFile } from "../data/data-sets.ts";
import { COMMON_WORDS, documentOf, idOf, REGIONS, TOPICS, VERSIONS } from "../data/documents.ts";
import { JSON_LINES, writeListing } from "../data/listings.ts";
import { seeded } from "../data/random.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { ask } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";
import { alternate, pluck, secondsOf } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";

const CHANGED = 1_000;
/** Requests at a time, when searches are run again. */
const LANES = 8;

const searchCount = (bench: Bench) => Math.max(10, bench.scaled(10_000));

interface Search {
  q?: string;
  filter: RecordFilter;
}

/** Invented searches, all different, with words as frequent as they are in the records. */
function* drawSearches(records: number): Generator<Search, never> {
  const random = seeded(7);
  const word = () => {
    const words = documentOf(random.below(records), 1).descriptions.en.match(/\w{6,}/g) as string[];
    return random.pick(words);
  };
  const labels = () => ({ regions: [random.pick(REGIONS)], topics: [random.pick(TOPICS)] });
  const kinds: (() => Search)[] = [
    () => ({ q: word(), filter: { statuses: ["open"], regions: random.some(REGIONS, 2) } }),
    () => ({ q: `${word()} ${word()}`, filter: {} }),
    () => ({ q: `${random.pick(COMMON_WORDS)} ${word()} -${word()}`, filter: { statuses: ["open"] } }),
    () => ({ q: `${word()} OR ${word()}`, filter: labels() }),
    () => ({ q: `${word().slice(0, 5)}*`, filter: { topics: [random.pick(TOPICS)] } }),
    () => ({ filter: { ...labels(), amountAtLeast: 1000 * random.below(5000) } }),
  ];
  for (const seen = new Set<string>(); ; ) {
    const search = random.pick(kinds)();
    if (seen.size < seen.add(JSON.stringify(search)).size) yield search;
  }
}

function someSearches(bench: Bench, count: number, keeps: (search: Search, index: number) => boolean = () => true) {
  const searches: Search[] = [];
  for (const search of drawSearches(bench.records)) {
    if (keeps(search, searches.length) && searches.push(search) === count) break;
  }
  return searches;
}

async function saveAll(url: string, searches: Search[]): Promise<void> {
  await sql(url, "INSERT INTO tidemark.owner (account) VALUES ('local')");
  // Each call updates one row, whose old versions pile up until its transaction ends.
  for (let from = 0; from < searches.length; from += 500) {
    const part = searches.slice(from, from + 500).map(({ q, filter }) => ({ q, filter: tidyFilter(filter) }));
    await sql(
      url,
      `SELECT count(*) FROM jsonb_to_recordset($1) s (q text, filter jsonb),
         tidemark.save_search(left(md5(concat(q, filter)), 16), 'local', NULL, 'Invented', 'subsidy', q, filter)`,
      [JSON.stringify(part)],
    );
  }
  await sql(url, "VACUUM ANALYZE tidemark.saved_search, tidemark.matching");
}

const CHANGE = `UPDATE tidemark.subsidy SET funding = jsonb_set(funding, '{amount_min}', to_jsonb($2::int)) WHERE id = ANY ($1)`;

/** Gives the contender that changes the records, and times their matching from the feed to stored matches. */
async function matching(bench: Bench, searches: Search[]) {
  const url = await bench.database(await catalogueSet(bench));
  await saveAll(url, searches);
  const db = await openDatabase(readSettings({ DATABASE_URL: url }));
  bench.defer(() => db.close());
  const runner = new BatchRunner();
  const ids = Array.from({ length: CHANGED }, (_, record) => idOf(record));
  let changes = 0;
  async function contender() {
    await db.query(CHANGE, [ids, ++changes]);
    await publishCommitted(db);
    let matches = 0;
    const seconds = await secondsOf(async () => (matches = await runner.runAll(db)));
    return { ms: 1000 * seconds, matches };
  }
  // A node reads the searches once, when it starts.
  await alternate(2, { contender });
  return contender;
}

const RERUN = `query ($q: String, $filter: RecordFilter, $after: String) {
  subsidies(q: $q, filter: $filter, first: 1000, after: $after) { nodes { id version } pageInfo { hasNextPage endCursor } } }`;

/** To its last result, since only all of them tell what entered and what left. */
async function runSearch(url: string, { q, filter: { statuses, ...rest } }: Search): Promise<void> {
  const filter = { ...rest, statuses: statuses?.map((name) => name.toUpperCase()) };
  type PageInfo = { hasNextPage: boolean; endCursor?: string };
  for (let page: PageInfo = { hasNextPage: true }; page.hasNextPage; ) {
    const variables = { q, filter, after: page.endCursor };
    page = (await ask<{ subsidies: { pageInfo: PageInfo } }>(url, RERUN, variables)).subsidies.pageInfo;
  }
}

async function rerunning(bench: Bench, searches: Search[]) {
  const { url } = await bench.serve({ DATABASE_URL: await bench.database(await catalogueSet(bench)) });
  async function runAll(all: Search[]) {
    const queue = all.values();
    const lane = async () => {
      for (const search of queue) await runSearch(url, search);
    };
    await Promise.all(Array.from({ length: LANES }, lane));
  }
  await runAll(searches.slice(0, 500));
  return async () => ({ ms: 1000 * (await secondsOf(() => runAll(searches))), matches: 0 });
}

async function rerun(bench: Bench): Promise<Figure[]> {
  const searches = someSearches(bench, searchCount(bench));
  const contenders = { ours: await matching(bench, searches), baseline: await rerunning(bench, searches) };
  const { ours, baseline } = await alternate(bench.options.rounds, contenders);
  const matches = counted(ours[0]?.matches ?? 0, "matches");
  return [
    {
      name: `Matching ${counted(CHANGED, "changed records")} to ${counted(searchCount(bench), "saved searches")}, with ${matches}`,
      unit: "ms",
      ours: pluck(ours, "ms"),
      baseline: pluck(baseline, "ms"),
      baselineName: "running each search once",
      target: { atMost: 1 / 50 },
    },
  ];
}

/** The added searches are of the same kinds, and often share words and labels with the changed records. */
async function tenfold(bench: Bench): Promise<Figure[]> {
  const changed = new AnalysedDocuments("subsidy");
  for (let record = 0; record < CHANGED; record++) changed.add(documentOf(record, VERSIONS) as CatalogueDocument);
  const few = Math.round(searchCount(bench) / 10);
  const findsNone = ({ q, filter }: Search) => !createMatcher("subsidy", q, filter).slotsIn(changed).length;
  const searches = someSearches(bench, searchCount(bench), (search, index) => index < few || findsNone(search));
  const contenders = { ours: await matching(bench, searches), baseline: await matching(bench, searches.slice(0, few)) };
  const { ours, baseline } = await alternate(bench.options.rounds, contenders);
  assert.deepEqual(pluck(ours, "matches"), pluck(baseline, "matches"));
  return [
    {
      name: `Matching to ${counted(searchCount(bench), "saved searches")}, of which a tenth have all the matches`,
      unit: "ms",
      ours: pluck(ours, "ms"),
      baseline: pluck(baseline, "ms"),
      baselineName: "that tenth alone",
      target: { atMost: 3 },
    },
  ];
}

const IS_MATCHED = "SELECT WHERE tidemark.matched_seq() >= (SELECT head_seq FROM tidemark.feed)";

/** A server runs beside each import. */
async function imports(bench: Bench): Promise<Figure[]> {
  const { records } = bench;
  const listing = await writeListing(bench, JSON_LINES, records);
  const first = await writeListing(bench, JSON_LINES, 1);
  const beside = (searches: Search[]) => () =>
    bench.scope(async () => {
      const url = await bench.database(await emptySet(bench));
      await saveAll(url, searches);
      await bench.serve({ DATABASE_URL: url });
      const matched = async () => {
        while (!(await sql(url, IS_MATCHED)).length) await sleep(100);
      };
      await importFile(bench, url, first, { created: 1 });
      await matched();
      const { seconds } = await importFile(bench, url, listing, { created: records - 1 });
      return { seconds, wait: await secondsOf(matched) };
    });
  const contenders = { ours: beside(someSearches(bench, searchCount(bench))), baseline: beside([]) };
  const { ours, baseline } = await alternate(bench.options.rounds, contenders);
  const name = `Import of ${counted(records, "records")} with ${counted(searchCount(bench), "saved searches")}`;
  return [
    {
      name,
      unit: "s",
      ours: pluck(ours, "seconds"),
      baseline: pluck(baseline, "seconds"),
      baselineName: "with none",
      target: { atMost: 1.1 },
    },
    { name: `${name}, from its end to its last match`, unit: "s", ours: pluck(ours, "wait") },
  ];
}

export const alerts: Suite = { rerun, tenfold, imports };
