import type { Database } from "../db/database.ts";

/** Runs a command's work on the database that the environment names. */
export async function withDatabase<Result>(work: (db: Database) => Promise<Result>): Promise<Result> {
  const [{ openDatabase }, { readSettings }] = await Promise.all([
    import("../db/database.ts"),
    import("../settings.ts"),
  ]);
  const db = await openDatabase(readSettings());
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}
