import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { emptySet, importFile } from "../data/data-sets.ts";
import { documentOf } from "../data/documents.ts";
import { CSV, JSON_LINES, TABLE_ROWS, writeListing } from "../data/listings.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { psql, sql } from "../harness/postgres.ts";
import { alternate, pluck, secondsOf } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";

/** The upserts' rate is taken on this many records. A small table can only favour them. */
const UPSERTS = 2_000;

const onEmpty = <Result>(bench: Bench, work: (url: string) => Promise<Result>) =>
  bench.scope(async () => work(await bench.database(await emptySet(bench))));

async function checkCount(url: string, rows: string, count: number) {
  assert.deepEqual(await sql(url, `SELECT count(*)::int FROM ${rows}`), [{ count }]);
}

async function firstImport(bench: Bench, url: string, path: string, records: number) {
  const { seconds, peakMb } = await importFile(bench, url, path, { created: records });
  await checkCount(url, "tidemark.event", records);
  return { first: records / seconds, peakMb };
}

/** As an application would keep the catalogue: no versions, no events, and one full-text index. */
const PLAIN_TABLE = `
  CREATE TABLE call (id text PRIMARY KEY, titles jsonb, descriptions jsonb, status text, issuer text, regions text[],
    topics text[], url text, instrument_type text, funding jsonb, application_window jsonb);
  CREATE INDEX ON call USING gin ((to_tsvector('english', titles) || to_tsvector('english', descriptions)))`;

async function copy(url: string, path: string, records: number): Promise<number> {
  await sql(url, PLAIN_TABLE);
  const seconds = await secondsOf(() =>
    psql(url, "-c", `\\copy call (${TABLE_ROWS.header}) FROM '${path}' CSV HEADER`),
  );
  await checkCount(url, "call", records);
  return records / seconds;
}

/** The table's triggers write versions here too. Nothing is published. */
async function upsert(bench: Bench, url: string) {
  const product: typeof import("../../src/index.ts") = await import(
    pathToFileURL(join(bench.options.dist, "index.js")).href
  );
  const db = await product.openDatabase(product.readSettings({ DATABASE_URL: url }));
  bench.defer(() => db.close());
  const rows = Array.from({ length: UPSERTS }, (_, record) => {
    const { instrument_type, application_window, ...fields } = documentOf(record, 1);
    return { ...fields, instrumentType: instrument_type, applicationWindow: application_window };
  });
  async function upsertAll() {
    for (const { id, ...fields } of rows) {
      await db.prisma.subsidy.upsert({
        where: { id },
        create: { id, ...fields },
        update: fields,
        select: { id: true },
      });
    }
  }
  const rates = { first: UPSERTS / (await secondsOf(upsertAll)), again: UPSERTS / (await secondsOf(upsertAll)) };
  await checkCount(url, "tidemark.version", UPSERTS);
  return rates;
}

async function jsonLines(bench: Bench): Promise<Figure[]> {
  const { records } = bench;
  const listing = await writeListing(bench, JSON_LINES, records);
  const rows = await writeListing(bench, TABLE_ROWS, records);
  const none = { first: 0, again: 0, peakMb: 0 };
  const { ours, floor, prisma } = await alternate(bench.options.rounds, {
    ours: () =>
      onEmpty(bench, async (url) => {
        const { first, peakMb } = await firstImport(bench, url, listing, records);
        const again = await importFile(bench, url, listing, { unchanged: records });
        return { first, again: records / again.seconds, peakMb: Math.max(peakMb, again.peakMb) };
      }),
    floor: () => onEmpty(bench, async (url) => ({ ...none, first: await copy(url, rows, records) })),
    prisma: () => onEmpty(bench, async (url) => ({ ...none, ...(await upsert(bench, url)) })),
  });
  const rates = (run: "first" | "again", baseline: typeof ours, baselineName: string, atLeast: number) => ({
    name: `${run === "first" ? "First import" : "Unchanged re-import"} of ${counted(records, "records")}`,
    unit: "records/s",
    ours: pluck(ours, run),
    baseline: pluck(baseline, run),
    baselineName,
    target: { atLeast },
  });
  return [
    rates("first", floor, "COPY into a plain table", 1),
    { ...rates("first", prisma, "Prisma upserts", 2), headline: true },
    { ...rates("again", prisma, "Prisma upserts", 5), headline: true },
    { name: "JSON Lines import, peak memory", unit: "MB", ours: pluck(ours, "peakMb"), target: { atMost: 400 } },
  ];
}

async function csv(bench: Bench): Promise<Figure[]> {
  const contender = async (format: typeof CSV, records: number) => {
    const path = await writeListing(bench, format, records);
    return () => onEmpty(bench, (url) => firstImport(bench, url, path, records));
  };
  const fifth = Math.round(bench.records / 5);
  const { whole } = await alternate(1, { whole: await contender(CSV, bench.records) });
  const { part, lines } = await alternate(bench.options.rounds, {
    part: await contender(CSV, fifth),
    lines: await contender(JSON_LINES, fifth),
  });
  return [
    {
      name: `CSV import of ${counted(fifth, "records")}`,
      unit: "records/s",
      ours: pluck(part, "first"),
      baseline: pluck(lines, "first"),
      baselineName: "JSON Lines",
      target: { atLeast: 0.5 },
    },
    {
      name: `CSV import of ${counted(bench.records, "records")}, peak memory`,
      unit: "MB",
      ours: pluck(whole, "peakMb"),
      baseline: pluck(part, "peakMb"),
      baselineName: counted(fifth, "records"),
      target: { atMost: 1.5 },
    },
  ];
}

export const imports: Suite = { jsonl: jsonLines, csv };
