import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { root } from "../support/cli.ts";

export const DATA = join(root, "../shared/data/assemblee");
export const EXAMPLE = join(root, "examples/assemblee");

/** Runs the example's loader on the files in a folder. */
export function loadAssemblee(settings: Record<string, string>, folder: string) {
  // The tsconfig points `tidemark` at the source, since a build may be stale.
  const tsconfig = join(root, "test/tracking/tsconfig.json");
  const env = { ...process.env, DATABASE_URL: "", ...settings, TSX_TSCONFIG_PATH: tsconfig };
  return promisify(execFile)(process.execPath, ["--import", "tsx", join(EXAMPLE, "load.mjs"), folder], {
    cwd: root,
    env,
  });
}
