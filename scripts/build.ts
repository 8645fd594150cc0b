// Writes dist/ afresh, so that the output of a deleted module cannot reach the package.
import { execSync } from "node:child_process";
import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { bundleExplorer } from "../src/explorer/bundle.ts";

const dist = new URL("../dist/", import.meta.url);
await rm(dist, { recursive: true, force: true });
execSync("tsc", { stdio: "inherit" });
await chmod(new URL("cli/main.js", dist), 0o755);

// tsc has filled this folder with modules that no browser could load.
const explorer = new URL("explorer/", dist);
await rm(explorer, { recursive: true });
await mkdir(explorer);
for (const [name, contents] of await bundleExplorer()) await writeFile(new URL(name, explorer), contents);
