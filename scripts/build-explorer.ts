import { mkdir, rm, writeFile } from "node:fs/promises";
import { bundleExplorer } from "../src/explorer/bundle.ts";

// tsc has filled this folder with modules that no browser could load.
const folder = new URL("../dist/explorer/", import.meta.url);
await rm(folder, { recursive: true, force: true });
await mkdir(folder, { recursive: true });
for (const [name, contents] of await bundleExplorer()) await writeFile(new URL(name, folder), contents);
