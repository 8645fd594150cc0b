import { existsSync } from "node:fs";
import { run } from "../harness/postgres.ts";

/** Installs the packages of a folder here on first use, so that they are not the project's. */
export async function installPeer(folder: string): Promise<void> {
  const cwd = new URL(`${folder}/`, import.meta.url);
  if (!existsSync(new URL("node_modules", cwd))) await run("npm", ["ci"], { cwd });
}
