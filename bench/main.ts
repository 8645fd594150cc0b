import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { Bench, type Options, type Suite } from "./harness/bench.ts";
import type { Figure } from "./harness/figure.ts";
import { startPostgres } from "./harness/postgres.ts";
import { killChildren } from "./harness/processes.ts";
import { secondsOf } from "./harness/rounds.ts";
import { writeDocs } from "./report/docs.ts";
import { describeConditions, readResults, saveResult } from "./report/results.ts";
import { tableOf } from "./report/table.ts";
import { alerts } from "./suites/alerts.ts";
import { commands } from "./suites/commands.ts";
import { copies } from "./suites/copies.ts";
import { depth } from "./suites/depth.ts";
import { erasure } from "./suites/erasure.ts";
import { exportCases } from "./suites/exports.ts";
import { fairness } from "./suites/fairness.ts";
import { imports } from "./suites/imports.ts";
import { keys } from "./suites/keys.ts";
import { live } from "./suites/live.ts";
import { mail } from "./suites/mail.ts";
import { million } from "./suites/million.ts";
import { publishing } from "./suites/publishing.ts";
import { reads } from "./suites/reads.ts";
import { searches } from "./suites/search.ts";
import { shapes } from "./suites/shapes.ts";
import { tables } from "./suites/tables.ts";
import { tenants } from "./suites/tenants.ts";
import { tracking } from "./suites/tracking.ts";
import { webhooks } from "./suites/webhooks.ts";

const SUITES: Record<string, Suite> = {
  shapes,
  reads,
  live,
  imports,
  copies,
  exports: exportCases,
  depth,
  searches,
  alerts,
  keys,
  fairness,
  commands,
  tracking,
  tenants,
  tables,
  publishing,
  erasure,
  mail,
  webhooks,
  million,
};
const CASES = Object.entries(SUITES).flatMap(([suite, cases]) =>
  Object.entries(cases).map(([name, run]) => ({ suite, name: `${suite}/${name}`, run })),
);
const NAMES = CASES.map(({ name }) => name);

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const path = (text: string) => resolve(text);

const positive = (pattern: RegExp) => (text: string) => {
  if (pattern.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above 0; rounds and seconds are whole.");
};

const listing = Object.entries(SUITES).map(([suite, cases]) => `  ${suite.padEnd(12)}${Object.keys(cases).join(" ")}`);

const program: Command = new Command("npm run bench --")
  .argument("[suite or suite/case...]", "by default, every suite but million")
  .option("--scale <factor>", "multiplies the numbers of records and subscribers", positive(/^[\d.]+$/), 1)
  .option("--rounds <n>", "samples of each contender", positive(/^\d+$/), 3)
  .option("--seconds <n>", "of load in a round", positive(/^\d+$/), 3)
  .option("--seed <n>", "of the generated queries; by default a fresh one", positive(/^\d+$/), randomInt(1, 1e6))
  .option("--keep <dir>", "where the data sets are kept between runs", path, join(tmpdir(), "tidemark-bench"))
  .option("--dist <dir>", "the compiled product", path, here("../dist"))
  .option("--cpu-prof <dir>", "write a CPU profile of each Tidemark process", path)
  .option("--results <file>", "by default bench/results.json, or in the kept folder when scaled or profiled", path)
  .option("--write-docs", "measure nothing; write the saved results to docs/performance.md and the README")
  .addHelpText("after", `\nSuites and their cases:\n${listing.join("\n")}`)
  .parse();

const options = program.opts<Options & { results?: string; writeDocs?: boolean }>();
const isTrial = options.scale !== 1 || options.cpuProf;
const resultsPath = options.results ?? (isTrial ? join(options.keep, "results.json") : here("results.json"));

function chosenCases() {
  if (!program.args.length) return CASES.filter(({ suite }) => suite !== "million");
  return program.args.flatMap((wanted) => {
    const found = CASES.filter(({ suite, name }) => wanted === suite || wanted === name);
    return found.length ? found : program.error(`There is no ${wanted}. Choose from:\n${listing.join("\n")}`);
  });
}

async function measure() {
  const cases = chosenCases();
  if (!existsSync(join(options.dist, "cli/main.js")))
    program.error(`${options.dist} holds no build. Run npm run build.`);
  const postgres = await startPostgres(options.keep);
  const interrupted = new Promise<void>((stop) => process.once("SIGINT", stop).once("SIGTERM", stop));
  // An interrupted case may start another process while Postgres stops.
  process.on("exit", killChildren);
  const all: Figure[] = [];

  async function runCases() {
    for (const name of await postgres.names()) if (name.startsWith("scratch_")) await postgres.drop(name);
    const conditions = await describeConditions(postgres, options);
    for (const { name, run } of cases) {
      const bench = new Bench(name, options, postgres);
      console.error(name);
      try {
        const seconds = await secondsOf(async () => {
          const figures = await bench.scope(() => run(bench));
          saveResult(resultsPath, name, { conditions, figures }, NAMES);
          all.push(...figures);
          if (cases.length > 1) console.error(tableOf(figures).split("\n").slice(2).join("\n"));
        });
        console.error(`  took ${seconds.toFixed(0)} s`);
      } catch (error) {
        console.error(`${name} FAILED:`, error);
        process.exitCode = 1;
      }
    }
    console.log(`\n${conditions}\n\n${tableOf(all)}\n\nSaved in ${resultsPath}`);
  }

  try {
    await Promise.race([runCases(), interrupted.then(() => (process.exitCode = 130))]);
  } finally {
    killChildren();
    await postgres.stop();
  }
  process.exit();
}

if (options.writeDocs) writeDocs(readResults(resultsPath));
else await measure();
