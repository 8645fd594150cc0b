import { randomBytes } from "node:crypto";
import { openDatabase } from "../../src/db/database.ts";
import { AS_PUBLISHER } from "../../src/feed/queue.ts";
import { readSettings } from "../../src/settings.ts";
import { copyMigratedDatabase } from "./postgres.ts";

/** Replaces the nonce that the migrations drew. */
const replaceNonce = (nonce: string) =>
  `UPDATE tidemark.feed_state SET head_nonce = '${nonce}', base_nonce = '${nonce}' WHERE ${AS_PUBLISHER}`;

/** A migrated database with no server, so nothing publishes unless the test does. The caller closes it. */
export async function openTestDatabase(settings: Record<string, string> = {}) {
  const { env, drop } = await copyMigratedDatabase();
  const db = await openDatabase(readSettings({ ...env, ...settings }));
  await db.query(replaceNonce(randomBytes(6).toString("hex")));
  return { db, env, close: () => db.close().then(drop) };
}

export type OpenTestDatabase = Awaited<ReturnType<typeof openTestDatabase>>;
