import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, machine, totalmem, type } from "node:os";
import type { Options } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import type { Postgres } from "../harness/postgres.ts";

export interface CaseResult {
  /** The machine, the versions and the options of the run. */
  conditions: string;
  figures: Figure[];
}

/** By `suite/case`. */
export type Results = Record<string, CaseResult>;

export const readResults = (path: string): Results => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {});

/** Replaces one case's rows, and keeps those of the others in `order`. */
export function saveResult(path: string, name: string, result: CaseResult, order: string[]): void {
  const results = { ...readResults(path), [name]: result };
  const lines = order.filter((key) => results[key]).map((key) => `"${key}": ${JSON.stringify(results[key])}`);
  writeFileSync(path, `{\n${lines.join(",\n")}\n}\n`);
}

const dependenciesOf = (path: string) => JSON.parse(readFileSync(new URL(path, import.meta.url), "utf8")).dependencies;

export async function describeConditions(postgres: Postgres, { scale, rounds, seconds, cpuProf }: Options) {
  const [settings] = await postgres.admin<{ server_version: string }>("SHOW server_version");
  const { "graphql-yoga": yoga, "graphql-ws": sockets } = dependenciesOf("../../package.json");
  const { postgraphile } = dependenciesOf("../peers/postgraphile/package.json");
  const model = cpus()[0]?.model.replace("unknown", "");
  return (
    `${type()} ${machine()}, ${availableParallelism()} cores${model ? ` (${model})` : ""}, ` +
    `${Math.round(totalmem() / 2 ** 30)} GB; Node ${process.versions.node}, ` +
    `Postgres ${settings?.server_version.split(" ")[0]}, PostGraphile ${postgraphile}, Yoga ${yoga}, ` +
    `graphql-ws ${sockets}; scale ${scale}, ${rounds} × ${seconds} s${cpuProf ? ", with the profiler on" : ""}.`
  );
}
