import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { shellWord } from "../ingest/files/flags.ts";

const EXAMPLE = fileURLToPath(new URL("../../examples/subsidies.json", import.meta.url));

function shortest(path: string): string {
  const fromHere = relative(".", path);
  return shellWord(fromHere.startsWith("..") ? path : `./${fromHere}`);
}

/** A first import, for another terminal in this folder, however Tidemark was installed and started. */
export function nextCommand(dataDir: string): string {
  const setting = process.env.TIDEMARK_DATA_DIR ? `TIDEMARK_DATA_DIR=${shortest(dataDir)} ` : "";
  const program = process.env.npm_command ? "npx tidemark" : shortest(process.argv[1] as string);
  return `${setting}${program} import ${shortest(EXAMPLE)} --source mine`;
}
