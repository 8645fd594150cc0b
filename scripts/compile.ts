import { execSync } from "node:child_process";
import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { bundleExplorer } from "../src/explorer/bundle.ts";

const root = new URL("../", import.meta.url);

/** Replaces a folder with the compiled source. It lies beside src/, so that `../../prisma` means the same in both. */
export async function compile(folder: string, tscFlags = "") {
  const dist = new URL(`${folder}/`, root);
  await rm(dist, { recursive: true, force: true });
  execSync(`npx tsc --outDir ${folder} ${tscFlags}`, { cwd: root, stdio: "inherit" });
  await chmod(new URL("cli/main.js", dist), 0o755);

  // tsc has filled this folder with modules that no browser could load.
  const explorer = new URL("explorer/", dist);
  await rm(explorer, { recursive: true });
  await mkdir(explorer);
  for (const [name, contents] of await bundleExplorer()) await writeFile(new URL(name, explorer), contents);
}
