import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";

export type Environment = Record<string, string>;

interface Memory {
  /** After a garbage collection. */
  residentMb: number;
  peakMb: number;
}

export interface Server {
  url: string;
  memory(): Promise<Memory>;
  stop(): Promise<void>;
}

const PROBE = new URL("memory-probe.js", import.meta.url).href;
const running = new Set<ChildProcess>();

/** The caller's own database and settings must not reach what is measured. */
const inherited = Object.entries(process.env).filter(([name]) => !/^(DATABASE_|TIDEMARK_|HOST$)/.test(name));

function startNode(args: string[], env: Environment, stderr: "pipe" | "inherit") {
  const child = spawn(process.execPath, ["--expose-gc", "--import", PROBE, ...args], {
    env: { ...Object.fromEntries(inherited), NODE_ENV: "production", ...env },
    stdio: ["ignore", "pipe", stderr, "pipe"],
  });
  running.add(child);
  const closed = once(child, "close").finally(() => running.delete(child));
  return { child, closed, stdout: child.stdout as Readable, reports: child.stdio[3] as Readable };
}

/** Runs a Node program to its end. */
export async function runNode(args: string[], env: Environment) {
  const start = performance.now();
  const { child, closed, stdout, reports } = startNode(args, env, "pipe");
  const [output, errors, report, [code]] = await Promise.all([
    text(stdout),
    text(child.stderr as Readable),
    text(reports),
    closed,
  ]);
  if (code !== 0) throw new Error(`${args.join(" ")} failed:\n${errors}`);
  return { output, seconds: (performance.now() - start) / 1000, peakMb: (JSON.parse(report) as Memory).peakMb };
}

/** Starts a Node program that prints its URL once it listens. */
export async function startServer(args: string[], env: Environment): Promise<Server> {
  const { child, closed, stdout, reports } = startNode(args, env, "inherit");
  const reportLines = createInterface(reports);
  const url = await new Promise<string>((resolve, reject) => {
    createInterface(stdout).on("line", (line) => {
      const [found] = /http:\/\/127\.0\.0\.1:\d+\/graphql/.exec(line) ?? [];
      if (found) resolve(found);
    });
    closed.then(() => reject(new Error(`${args.join(" ")} ended before it listened.`)), reject);
  });
  return {
    url,
    async memory() {
      child.kill("SIGUSR2");
      return JSON.parse((await once(reportLines, "line"))[0]);
    },
    async stop() {
      child.kill("SIGTERM");
      const impatience = setTimeout(() => child.kill("SIGKILL"), 30_000);
      await closed.finally(() => clearTimeout(impatience));
    },
  };
}

export function killChildren(): void {
  for (const child of running) child.kill("SIGKILL");
}
