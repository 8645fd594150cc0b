import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../", import.meta.url));

// A developer's own settings must not reach the command under test.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(DATABASE_|TIDEMARK_|PORT$|HOST$)/.test(name)),
);

/** Node's arguments for running `tidemark`: this test run's build, or the source outside Vitest. */
export const cliArgs = (build = process.env.TEST_BUILD) =>
  build ? [`${build}/cli/main.js`] : ["--import", import.meta.resolve("tsx"), `${root}src/cli/main.ts`];

/** Another compiled folder than this run's, or another working folder than the checkout. */
type Where = { build?: string; cwd?: string };

/** Starts `tidemark` as a process of its own. */
export function spawnCli(
  args: string[],
  env: Record<string, string> = {},
  { build, cwd = root }: Where = {},
): ChildProcessWithoutNullStreams {
  return spawn(process.execPath, [...cliArgs(build), ...args], { cwd, env: { ...inherited, ...env } });
}

export async function runCli(args: string[], env: Record<string, string> = {}, stdin = "", where?: Where) {
  const child = spawnCli(args, env, where);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(stdin);
  const [code] = await once(child, "close");
  return { code: code as number, ...output };
}

/** Starts `tidemark serve` on a free port, and waits until it serves. */
export async function serveCli(env: Record<string, string>, args: string[] = [], where?: Where) {
  const child = spawnCli(["serve", ...args], { PORT: "0", ...env }, where);
  const exited = once(child, "exit");
  let output = "";
  const url = await new Promise<string>((resolve, reject) => {
    const read = (text: Buffer) => {
      output += text;
      const found = /serving (http\S+)/.exec(output)?.[1];
      if (found) resolve(found);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    exited.then(() => reject(new Error(`tidemark serve exited: ${output}`)));
  });
  return {
    url,
    child,
    output: () => output,
    /** Gives the exit code. */
    async stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return (await exited)[0] as number | null;
    },
  };
}
