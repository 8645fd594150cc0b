import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { catalogueSet } from "../data/data-sets.ts";
import { idOf } from "../data/documents.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { ask } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";
import { alternate, pluck } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";
import type { Site } from "./queries.ts";
import { catalogueSite, compareCosts, NO_CACHE } from "./site.ts";

const DIFF = `query ($from: DateTime!, $to: DateTime) {
  catalogueDiff(subject: "subsidy", from: $from, to: $to) {
    totalCount nodes { kind subjectId changes { field before after } }
  }
}`;

/** Changes records from all over a catalogue, and gives the request for that difference. */
export const diffOf = (changes: number) => async (site: Site) => {
  const ids = Array.from({ length: changes }, (_, step) => idOf(step * Math.floor(site.records / changes)));
  const from = new Date();
  await sleep(10);
  await sql(site.databaseUrl, "UPDATE tidemark.subsidy SET issuer = clock_timestamp() WHERE id = ANY ($1)", [ids]);
  const variables = { from, to: new Date() };
  const { catalogueDiff } = await ask<{ catalogueDiff: { totalCount: number } }>(site.url, DIFF, variables);
  assert.equal(catalogueDiff.totalCount, changes);
  return { query: DIFF, variables: [variables] };
};

const tenthOf = ({ records }: Bench) => Math.ceil(records / 10);

async function diff(bench: Bench): Promise<Figure[]> {
  const records = tenthOf(bench);
  const databaseUrl = await bench.database(await catalogueSet(bench, records));
  const { url } = await bench.serve({ DATABASE_URL: databaseUrl, ...NO_CACHE });
  const large = await catalogueSite(bench, NO_CACHE);
  const small = { url, databaseUrl, records, copies: 1 };
  const costs = await compareCosts(bench, [large.url, await diffOf(100)(large)], [url, await diffOf(100)(small)]);
  const name = `catalogueDiff of 100 changes, ${counted(bench.records, "records")}`;
  return [{ name, ...costs, baselineName: counted(records, "records"), target: { atMost: 1.5 } }];
}

/** Exports a database of some copies of the catalogue, against one with a tenth of its records. */
export async function exportMemory(bench: Bench, format: string, url: string, copies: number): Promise<Figure[]> {
  const records = bench.records * copies;
  const fewer = copies > 1 ? bench.records : tenthOf(bench);
  const smallUrl = await bench.database(await catalogueSet(bench, fewer));
  const contender = (databaseUrl: string, expected: number) => () =>
    bench.scope(async () => {
      const result = await bench.tidemark(databaseUrl, "export", join(await bench.folder(), `calls.${format}`));
      assert(result.output.includes(`: ${counted(expected, "rows")}.`), result.output);
      return result;
    });
  const contenders = { large: contender(url, records), small: contender(smallUrl, fewer) };
  const { large, small } = await alternate(bench.options.rounds, contenders);
  const name = `Export of ${counted(records, "records")} as ${format}`;
  const peaks = { ours: pluck(large, "peakMb"), baseline: pluck(small, "peakMb") };
  return [
    { name, unit: "s", ours: pluck(large, "seconds") },
    {
      name: `${name}, peak memory`,
      unit: "MB",
      ...peaks,
      baselineName: counted(fewer, "records"),
      target: { atMost: 1.5 },
    },
  ];
}

const exportAs = (format: string) => async (bench: Bench) =>
  exportMemory(bench, format, await bench.database(await catalogueSet(bench)), 1);

export const exportCases: Suite = { diff, csv: exportAs("csv"), xlsx: exportAs("xlsx") };
