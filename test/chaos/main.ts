import { Command, InvalidArgumentError } from "commander";
import { type ChaosOptions, runChaos } from "./chaos.ts";

function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above 0.");
}

const options = new Command("npm run chaos --")
  .description(
    "Writes through three nodes under faults, and checks what every reader got. Needs Postgres and PgBouncer.",
  )
  .option("--seed <n>", "fixes the faults and each actor's choices, though not their timing", count, 1)
  .option("--events <n>", "write at least this many", count, 100_000)
  .option("--faults <n>", "inject this many", count, 100)
  .option("--plant", "make the database lose events, to see the run fail")
  .parse()
  .opts<ChaosOptions>();

const interrupted = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupted.abort(`Ended by ${signal}.`));

const onFault = (name: string, events: number) => console.error(`${`${events}`.padStart(8)} events: ${name}`);
const report = await runChaos({ ...options, onFault }, interrupted.signal);

const kinds = [...new Set(report.faults)].sort();
console.log(`Seed ${options.seed}: ${report.events} events and ${report.faults.length} faults in ${Math.round(process.uptime())} s
Faults: ${kinds.map((kind) => `${kind} ${report.faults.filter((name) => name === kind).length}`).join(", ")}
${report.transactions} transactions tried, ${report.unanswered} with no answer; ${report.readsAfterWrite} reads after a write; ${report.verified} verified mirror passes
${report.pastLimit} events had values too large to send; ${report.resent} webhook messages came again, with their ids`);
console.table(Object.fromEntries(report.readers.map(({ name, ...tally }) => [name, tally])));
console.log(`The writers' ${report.records} records hash to ${report.digest}`);
for (const { name, equal } of report.digests) console.log(`  ${name}: ${equal ? "equal" : "DIFFERENT"}`);
for (const problem of new Set(report.problems)) console.log(`Problem: ${problem}`);
console.log(report.passed ? "PASSED" : "FAILED");
process.exitCode = report.passed ? 0 : 1;
