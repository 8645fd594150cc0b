import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { invalid, messageOf } from "../errors.ts";
import type { Config } from "../server/config.ts";
import type { Settings } from "../settings.ts";

const USUAL_FILES = ["ts", "js", "mjs"].map((extension) => `tidemark.config.${extension}`);

let chosenFile: string | undefined;
let loading: Promise<Config> | undefined;

/** Takes the value of --config, before the command runs. */
export function chooseConfigFile(path: string | undefined): void {
  chosenFile = path;
}

function usualFile(): string | undefined {
  const found = USUAL_FILES.filter((name) => existsSync(name));
  if (found.length > 1) throw invalid(`This folder has ${found.join(" and ")}. Keep one, or name it with --config.`);
  return found[0];
}

async function readConfigFile(path = usualFile()): Promise<Config> {
  if (path === undefined) return {};
  if (!/\.[cm]?[jt]s$/.test(path)) {
    const declarations = await (await import("../tracking/declaration.ts")).readConfig(path);
    return { tables: Object.fromEntries(declarations.map(({ table, ...options }) => [table, options])) };
  }
  if (!existsSync(path)) throw invalid(`There is no config file ${path}.`);
  const [{ createJiti }, { checkConfig }] = await Promise.all([import("jiti"), import("../server/config.ts")]);
  const module = await createJiti(import.meta.url, { fsCache: false, interopDefault: false })
    .import<{ default?: unknown }>(resolve(path))
    .catch((error) => Promise.reject(invalid(`Cannot load ${path}. ${messageOf(error)}`)));
  if (!module.default) throw invalid(`${path} needs a default export: export default defineConfig({ … }).`);
  return checkConfig(await module.default, path);
}

/** The file that --config names, or else the working directory's, if it has one. */
export const loadConfig = () => (loading ??= readConfigFile(chosenFile));

export async function loadSettings(): Promise<Settings> {
  const config = await loadConfig();
  // Most commands run with no config, and start sooner without its validation library.
  if (!config.settings) return (await import("../settings.ts")).readSettings();
  return (await import("../server/config.ts")).settingsOf(config);
}
