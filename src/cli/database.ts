import type { Database } from "../db/database.ts";
import { loadSettings } from "./config.ts";

/** Runs a command's work on the database that the config or the environment names. */
export async function withDatabase<Result>(work: (db: Database) => Promise<Result>): Promise<Result> {
  const [{ openDatabase }, settings] = await Promise.all([import("../db/database.ts"), loadSettings()]);
  const db = await openDatabase(settings);
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}
