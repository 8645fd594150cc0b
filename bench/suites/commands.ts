import assert from "node:assert/strict";
import { catalogueSet, emptySet, importFile, overdueSet } from "../data/data-sets.ts";
import { SOURCE } from "../data/documents.ts";
import { JSON_LINES, writeListing } from "../data/listings.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { loader } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";
import { type Environment, runNode } from "../harness/processes.ts";
import { alternate, secondsOf } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";
import { latestCursor, recordsById } from "./queries.ts";

async function help(bench: Bench): Promise<Figure[]> {
  const times = await alternate(bench.options.rounds * 3, {
    ours: async () => (await bench.tidemark({}, "--help")).seconds,
    baseline: async () => (await runNode(["-e", ""], {})).seconds,
  });
  return [{ name: "tidemark --help", unit: "s", ...times, baselineName: "bare Node" }];
}

const untilFirstAnswer = (bench: Bench, env: Environment) =>
  bench.scope(() => secondsOf(async () => latestCursor((await bench.serve(env)).url)));

async function start(bench: Bench): Promise<Figure[]> {
  const contender = async (set: string) => {
    const env = { DATABASE_URL: await bench.database(set) };
    return () => untilFirstAnswer(bench, env);
  };
  const contenders = {
    ours: await contender(await catalogueSet(bench)),
    baseline: await contender(await emptySet(bench)),
  };
  const name = `Start to first answer, ${counted(bench.records, "records")}`;
  return [{ name, unit: "s", ...(await alternate(bench.options.rounds, contenders)), baselineName: "no records" }];
}

async function embedded(bench: Bench): Promise<Figure[]> {
  const records = Math.round(bench.records / 10);
  const listing = await writeListing(bench, JSON_LINES, records);
  async function measure(env: Environment) {
    const firstStart = await untilFirstAnswer(bench, env);
    const { seconds } = await importFile(bench, env, listing, { created: records });
    const restart = await untilFirstAnswer(bench, env);
    return bench.scope(async () => {
      const { url } = await bench.serve(env);
      const load = await loader(bench, url, recordsById({ records, copies: 1 }));
      await load(2);
      return { firstStart, restart, imported: records / seconds, read: (await load()).rate };
    });
  }
  const ours = await measure({ TIDEMARK_DATA_DIR: await bench.folder() });
  const baseline = await measure({ DATABASE_URL: await bench.database() });
  const figure = (name: string, unit: string, key: keyof typeof ours) => ({
    name: `Embedded database, ${name}`,
    unit,
    ours: [ours[key]],
    baseline: [baseline[key]],
    baselineName: "Postgres",
  });
  return [
    figure("first start", "s", "firstStart"),
    figure("later start", "s", "restart"),
    { ...figure(`import of ${counted(records, "records")}`, "records/s", "imported"), target: { atLeast: 0.6 } },
    figure("record by id", "requests/s", "read"),
  ];
}

type Prepare = (bench: Bench, records: number) => Promise<string>;

/** Times a command that writes a version of every record, once at full size and once at a tenth. */
const smallAndLarge =
  (name: string, prepare: Prepare, args: string[], cause: string) =>
  async (bench: Bench): Promise<Figure[]> => {
    const rateAt = (records: number) =>
      bench.scope(async () => {
        const url = await prepare(bench, records);
        const { seconds } = await bench.tidemark(url, ...args);
        const written = await sql(url, "SELECT count(*)::int FROM tidemark.version WHERE cause = $1", [cause]);
        assert.deepEqual(written, [{ count: records }]);
        return [records / seconds];
      });
    const tenth = Math.round(bench.records / 10);
    const rates = { ours: await rateAt(bench.records), baseline: await rateAt(tenth) };
    const baselineName = counted(tenth, "records");
    return [{ name: `${name}, ${counted(bench.records, "records")}`, unit: "records/s", ...rates, baselineName }];
  };

/** None is overdue, or it would get a version for its passed deadline before that of its removal. */
const imported: Prepare = async (bench, records) => {
  const url = await bench.database(await emptySet(bench));
  await importFile(bench, url, await writeListing(bench, JSON_LINES, records), { created: records });
  await sql(url, "VACUUM ANALYZE");
  return url;
};

const overdue: Prepare = async (bench, records) => bench.database(await overdueSet(bench, records));

const ownTable: Prepare = async (bench, records) => {
  const url = await bench.database(await emptySet(bench));
  await sql(
    url,
    `CREATE TABLE votes (id integer PRIMARY KEY, member text, choice text, note text);
     INSERT INTO votes SELECT id, 'member ' || id % 700, (ARRAY['for', 'against'])[id % 2 + 1], md5(id::text)
     FROM generate_series(1, ${records}) id; ANALYZE votes`,
  );
  return url;
};

export const commands: Suite = {
  help,
  start,
  embedded,
  track: smallAndLarge("Starting to track a table", ownTable, ["track", "public.votes"], "tracking_started"),
  disable: smallAndLarge("Disabling a source", imported, ["source", "disable", SOURCE], "source_disabled"),
  clock: smallAndLarge("Clock pass with all due", overdue, ["tick"], "date_passed"),
};
