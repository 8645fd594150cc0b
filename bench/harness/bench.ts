import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Figure } from "./figure.ts";
import type { Postgres } from "./postgres.ts";
import { type Environment, runNode, startServer } from "./processes.ts";

export interface Options {
  /** Multiplies the numbers of records and of subscribers. */
  scale: number;
  rounds: number;
  seconds: number;
  /** Of the generated queries. */
  seed: number;
  keep: string;
  dist: string;
  cpuProf?: string;
}

/** Cases by name. */
export type Suite = Record<string, (bench: Bench) => Promise<Figure[]>>;

/** What one case works with. All that it starts or creates is gone when it ends. */
export class Bench {
  readonly options: Options;
  readonly postgres: Postgres;
  readonly #name: string;
  readonly #cleanUps: (() => Promise<unknown>)[] = [];
  #count = 0;

  constructor(name: string, options: Options, postgres: Postgres) {
    this.#name = name.replace("/", "-");
    this.options = options;
    this.postgres = postgres;
  }

  scaled(count: number): number {
    return Math.max(1, Math.round(count * this.options.scale));
  }

  get records(): number {
    return Math.max(2_000, this.scaled(100_000));
  }

  defer(cleanUp: () => Promise<unknown>): void {
    this.#cleanUps.push(cleanUp);
  }

  /** Runs `work`, then undoes what it deferred. */
  async scope<Result>(work: () => Promise<Result>): Promise<Result> {
    const earlier = this.#cleanUps.length;
    try {
      return await work();
    } finally {
      for (const cleanUp of this.#cleanUps.splice(earlier).reverse()) await cleanUp();
    }
  }

  async folder(): Promise<string> {
    const path = join(this.options.keep, "scratch", String(++this.#count));
    await rm(path, { recursive: true, force: true });
    await mkdir(path, { recursive: true });
    this.defer(() => rm(path, { recursive: true, force: true }));
    return path;
  }

  /** The URL of a new database: empty, or a copy of a data set. */
  database(template?: string): Promise<string> {
    const name = `scratch_${++this.#count}`;
    this.defer(() => this.postgres.drop(name));
    return this.postgres.create(name, template);
  }

  /** Runs a command on a database's URL, or with these variables. */
  tidemark(on: string | Environment, ...args: string[]) {
    return runNode(this.#command(args, args[0]), typeof on === "string" ? { DATABASE_URL: on } : on);
  }

  serve(env: Environment, label = "serve") {
    return this.#start(this.#command(["serve"], label), { PORT: "0", LOG_LEVEL: "warn", ...env });
  }

  /** Starts a file of bench/peers. */
  peer(file: string, databaseUrl: string) {
    const path = fileURLToPath(new URL(`../peers/${file}`, import.meta.url));
    const env = { DATABASE_URL: databaseUrl, GRAPHILE_ENV: "production" };
    return this.#start(["--import", import.meta.resolve("tsx"), path], env);
  }

  async #start(args: string[], env: Environment) {
    const server = await startServer(args, env);
    this.defer(server.stop);
    return server;
  }

  #command(args: string[], label?: string): string[] {
    const { cpuProf, dist } = this.options;
    const profile = `--cpu-prof-name=${this.#name}-${label}-${++this.#count}.cpuprofile`;
    const flags = cpuProf ? ["--cpu-prof", `--cpu-prof-dir=${cpuProf}`, profile] : [];
    return [...flags, join(dist, "cli/main.js"), ...args];
  }
}
