import { execFile, spawn } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { cliArgs, root } from "../support/cli.ts";
import { pgBin } from "../support/cluster.ts";

export const manual = readFileSync(join(root, "docs/operations.md"), "utf8");

function commandsUnder(page: string, heading: string): string {
  const section = page.split(/^## /m).find((text) => text.startsWith(`${heading}\n`));
  const commands = /```sh\n(.*?)```/s.exec(section ?? "")?.[1];
  if (!commands) throw new Error(`The manual has no commands under "${heading}".`);
  return commands;
}

/** An operator's shell in an empty folder, which runs the commands under a heading of the manual. */
export function operator(page = manual) {
  const cwd = mkdtempSync(join(tmpdir(), "tidemark-"));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const program = [process.execPath, ...cliArgs()].map((word) => `"${word}"`).join(" ");
  writeFileSync(join(cwd, "tidemark"), `#!/bin/sh\nexec ${program} "$@"\n`, { mode: 0o755 });
  const options = (env: object) => ({ cwd, env: { PATH: `${cwd}:${pgBin("")}:${process.env.PATH}`, ...env } });
  return {
    cwd,
    run: (heading: string, env = {}) => promisify(execFile)("sh", ["-ec", commandsUnder(page, heading)], options(env)),
    /** Runs `tidemark source list` from a copy of this release that has one more migration. */
    runNextRelease(migration: string, env: object) {
      const copied = ["src", "prisma", "package.json"];
      for (const name of copied) cpSync(join(root, name), join(cwd, name), { recursive: true });
      symlinkSync(join(root, "node_modules"), join(cwd, "node_modules"));
      mkdirSync(join(cwd, "prisma/migrations/9999_next"));
      writeFileSync(join(cwd, "prisma/migrations/9999_next/migration.sql"), migration);
      const args = ["--import", "tsx", "src/cli/main.ts", "source", "list", "--json"];
      return promisify(execFile)(process.execPath, args, options(env));
    },
    /** For commands that go on until the test ends. Gives what they have printed so far. */
    start(heading: string, env = {}) {
      const shell = spawn("sh", ["-ec", `exec 2>&1\n${commandsUnder(page, heading)}`], {
        ...options(env),
        detached: true,
      });
      let output = "";
      shell.stdout.on("data", (text) => {
        output += text;
      });
      onTestFinished(() => void (shell.exitCode === null && process.kill(-(shell.pid as number), "SIGKILL")));
      return () => output;
    },
  };
}
