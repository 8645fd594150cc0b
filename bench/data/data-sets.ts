import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Bench } from "../harness/bench.ts";
import { sql } from "../harness/postgres.ts";
import type { Environment } from "../harness/processes.ts";
import { secondsOf } from "../harness/rounds.ts";
import { documentOf, observedAt, SOURCE, VERSIONS } from "./documents.ts";
import { JSON_LINES, writeListing } from "./listings.ts";
import { checkCopies, multiply } from "./multiply.ts";

/** Changes with the migrations and with the documents, so that no stale data set is used. */
function fingerprint({ options }: Bench): string {
  const folder = join(options.dist, "../prisma/migrations");
  const migrations = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".sql"));
  const texts = migrations.sort().map((name) => readFileSync(join(folder, name), "utf8"));
  return hash("sha256", JSON.stringify([texts, documentOf(1, VERSIONS)])).slice(0, 8);
}

/** The name of a kept database, which is built if it is not there. */
export async function kept(
  bench: Bench,
  kind: string,
  template: string | undefined,
  build: (url: string) => Promise<void>,
) {
  const { postgres } = bench;
  const name = `${kind}_${fingerprint(bench)}`;
  const names = await postgres.names();
  if (names.includes(name)) return name;
  for (const stale of names.filter((other) => other.startsWith(`${kind}_`))) await postgres.drop(stale);
  const seconds = await secondsOf(async () => {
    console.error(`  building ${kind}`);
    const url = await postgres.create("scratch_build", template);
    await bench.scope(() => build(url));
    await sql(url, "VACUUM (FREEZE, ANALYZE)");
    await postgres.admin(`ALTER DATABASE scratch_build RENAME TO ${name}`);
    await postgres.admin("CHECKPOINT");
  });
  console.error(`  built ${kind} in ${seconds.toFixed(0)} s`);
  return name;
}

/** Imports a file, and fails unless the report counts every record as `outcome`. */
export async function importFile(
  bench: Bench,
  on: string | Environment,
  path: string,
  expected: { created: number } | { updated: number } | { unchanged: number },
  ...options: string[]
) {
  const result = await bench.tidemark(on, "import", path, "--source", SOURCE, "--json", ...options);
  const report = JSON.parse(result.output);
  assert.deepEqual(report, { ...report, ...expected });
  return result;
}

/** Migrated, with no records. */
export const emptySet = (bench: Bench) =>
  kept(bench, "empty", undefined, async (url) => void (await bench.tidemark(url, "source", "list")));

/** Records with five versions each, written by the product's own importer. */
export const catalogueSet = (bench: Bench, records = bench.records) =>
  kept(bench, `catalogue_${records}`, undefined, async (url) => {
    for (let version = 1; version <= VERSIONS; version++) {
      const path = await writeListing(bench, JSON_LINES, records, (record) => documentOf(record, version));
      const expected = version === 1 ? { created: records } : { updated: records };
      await importFile(bench, url, path, expected, "--observed-at", new Date(observedAt(version)).toISOString());
    }
  });

/** Open records whose deadlines have all passed since they were imported. */
export const overdueSet = (bench: Bench, records: number) =>
  kept(bench, `overdue_${records}`, undefined, async (url) => {
    const overdue = (record: number) => ({ ...documentOf(record, 1, Date.UTC(2022, 0, 1)), status: "open" });
    const path = await writeListing(bench, JSON_LINES, records, overdue);
    await importFile(bench, url, path, { created: records }, "--observed-at", "2021-01-01");
  });

/** The catalogue ten times over. */
export const tenfoldSet = async (bench: Bench) =>
  kept(bench, `tenfold_${bench.records}`, await catalogueSet(bench), async (url) => {
    // A table filled in the transaction that emptied it then skips the log.
    const minimalLog = ["wal_level = minimal", "max_wal_senders = 0", "autovacuum = off"];
    await bench.postgres.withSettings(minimalLog, () => multiply(url));
    await checkCopies(bench, url);
  });
