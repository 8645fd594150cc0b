import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { spawnCli } from "../support/cli.ts";

/** Collects a process's output as it comes, and kills the process when the test ends. */
export function watched(child: ChildProcessWithoutNullStreams) {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  }
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "close").then(([code]) => ({ code, stdout: output.stdout, stderr: output.stderr }));
  return Object.assign(output, { child, exited });
}

export const tidemark = (...args: string[]) => watched(spawnCli(args));

/** The tsconfig points `tidemark/client` at the source, since a build may be stale. */
export const example = (file: string, ...args: string[]) =>
  watched(
    spawn(process.execPath, ["--import", "tsx", `examples/${file}`, ...args], {
      env: { TSX_TSCONFIG_PATH: "test/client/tsconfig.json" },
    }),
  );
