import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import type { Layout } from "./layout.ts";
import type { EngineLink } from "./standing-runner.ts";

const extension = extname(import.meta.url);
const sibling = (name: string) => new URL(name + extension, import.meta.url);

/** Run from source, a new process or thread needs tsx before it can load anything. */
function scriptFor(name: string) {
  const load = `import(${JSON.stringify(sibling(name))})`;
  if (extension !== ".ts") return load;
  const tsx = import.meta.resolve("tsx/esm/api");
  return `import(${JSON.stringify(tsx)}).then((tsx) => (tsx.register(), ${load}))`;
}

/** Detached, with none of our pipes: the host may outlive the process that started it. */
export function startHost(layout: Layout) {
  const log = openSync(layout.log, "a", 0o600);
  try {
    return spawn(process.execPath, ["--eval", scriptFor("host"), JSON.stringify(layout)], {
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
  new Worker(scriptFor("engine"), {
    eval: true,
    execArgv: [],
    workerData: { layout, link },
    transferList: [link.port],
    resourceLimits,
  });
