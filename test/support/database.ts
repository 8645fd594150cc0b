import { openDatabase } from "../../src/db/database.ts";
import { readSettings } from "../../src/settings.ts";
import { createTestDatabase } from "./postgres.ts";

/** A migrated database with no server, so nothing publishes unless the test does. The caller closes it. */
export async function openTestDatabase() {
  const { env, drop } = await createTestDatabase();
  const db = await openDatabase(readSettings(env));
  return { db, env, close: () => db.close().then(drop) };
}

export type OpenTestDatabase = Awaited<ReturnType<typeof openTestDatabase>>;
