// Erasing one record among ten times the versions. The figures are Postgres's own, so a command's start is left out.
import assert from "node:assert/strict";
import { emptySet } from "../data/data-sets.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { sql } from "../harness/postgres.ts";
import { alternate, pluck } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";

const VERSIONS_PER_ROW = 5;

const COSTS = `SELECT sum(shared_blks_hit + shared_blks_read)::float8 AS buffers, sum(total_exec_time) AS ms
  FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid WHERE datname = $1`;

/** Fills a tracked table's history, and gives a function that erases another of its rows each time. */
async function eraserAmong(bench: Bench, versions: number) {
  const url = await bench.database(await emptySet(bench));
  const rows = Math.round(versions / VERSIONS_PER_ROW);
  await sql(url, `CREATE TABLE users AS SELECT id, md5(id::text) AS email FROM generate_series(1, ${rows}) id`);
  await sql(url, "ALTER TABLE users ADD PRIMARY KEY (id)");
  await bench.tidemark(url, "track", "users");
  for (let version = 2; version <= VERSIONS_PER_ROW; version++) await sql(url, "UPDATE users SET email = md5(email)");
  await bench.tidemark(url, "tick");
  await sql(url, "VACUUM ANALYZE");
  let id = Math.floor(rows / 2);
  return async () => {
    await bench.postgres.admin("SELECT pg_stat_statements_reset()");
    const { output } = await bench.tidemark(url, "erase", `public.users:${id++}`, "--reason", "benchmark", "--json");
    assert.equal(JSON.parse(output).versions, VERSIONS_PER_ROW);
    const [costs] = await bench.postgres.admin<{ buffers: number; ms: number }>(COSTS, [
      new URL(url).pathname.slice(1),
    ]);
    assert(costs);
    return costs;
  };
}

async function record(bench: Bench): Promise<Figure[]> {
  const [many, few] = [bench.records * 10, bench.records];
  const contenders = { ours: await eraserAmong(bench, many), baseline: await eraserAmong(bench, few) };
  const { ours, baseline } = await alternate(bench.options.rounds, contenders);
  return (["buffers", "ms"] as const).map((unit) => ({
    name: `Erasing one record among ${counted(many, "versions")}, ${unit === "ms" ? "time in Postgres" : "pages read"}`,
    unit,
    ours: pluck(ours, unit),
    baseline: pluck(baseline, unit),
    baselineName: counted(few, "versions"),
    target: { atMost: 1.5 },
  }));
}

export const erasure: Suite = { record };
