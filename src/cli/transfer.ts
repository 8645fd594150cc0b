import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { invalid } from "../errors.ts";
import { loadSettings } from "./config.ts";
import { withDatabase } from "./database.ts";
import { printTable } from "./table.ts";

export const transferCommand = new Command("transfer")
  .description("copy the embedded database, with all history, cursors and keys, into the Postgres at DATABASE_URL")
  .argument("[dir]", "the embedded database's directory (default: TIDEMARK_DATA_DIR, or .tidemark)")
  .action(async (dir: string | undefined) => {
    const [{ openDatabase }, { transfer }, { readSettings }] = await Promise.all([
      import("../db/database.ts"),
      import("../db/transfer.ts"),
      import("../settings.ts"),
    ]);
    const settings = await loadSettings();
    const dataDir = resolve(dir ?? settings.dataDir);
    if (!settings.databaseUrl) throw invalid("Set DATABASE_URL to the Postgres database to copy into.");
    if (!existsSync(join(dataDir, "postgres"))) {
      throw invalid(`There is no embedded database in ${dataDir}. Name its directory: tidemark transfer DIR.`);
    }
    const counts = await withDatabase(async (target) => {
      const source = await openDatabase(readSettings({ TIDEMARK_DATA_DIR: dataDir }));
      return transfer(source, target).finally(() => source.close());
    });
    printTable(["TABLE", "ROWS"], Object.entries(counts));
    console.log(`Copied. ${dataDir} is left in place, and what is written to it from now on stays there.`);
  });
