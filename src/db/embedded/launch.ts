import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { scriptFor } from "../../runtime/script.ts";
import type { Layout } from "./layout.ts";
import type { EngineLink } from "./standing-runner.ts";

/** Detached, with none of our pipes: the host may outlive the process that started it. */
export function startHost(layout: Layout) {
  const log = openSync(layout.log, "a", 0o600);
  try {
    return spawn(process.execPath, ["--eval", scriptFor("host", import.meta.url), JSON.stringify(layout)], {
      detached: true,
      cwd: "/",
      stdio: ["ignore", log, log, "ipc"],
    });
  } finally {
    closeSync(log);
  }
}

/** Deep recursion must meet Postgres's own limit, which is an ordinary error, before V8's, which PGlite swallows. */
const resourceLimits = { stackSizeMb: 128 };

export const startEngine = (layout: Layout, link: EngineLink) =>
  new Worker(scriptFor("engine", import.meta.url), {
    eval: true,
    execArgv: [],
    workerData: { layout, link },
    transferList: [link.port],
    resourceLimits,
  });
