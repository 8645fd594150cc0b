import { randomBytes } from "node:crypto";
import { openDatabase } from "../../src/db/database.ts";
import { readSettings } from "../../src/settings.ts";
import { copyMigratedDatabase } from "./postgres.ts";

/** Replaces the nonce that the migrations drew, wherever it is stored. No trigger fires for the role `replica`. */
const replaceNonce = (nonce: string) => `
  DO $$ DECLARE stored record; BEGIN
    SET LOCAL session_replication_role = replica;
    FOR stored IN SELECT attrelid::regclass AS relation, attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
      WHERE relnamespace = 'tidemark'::regnamespace AND relkind = 'r' AND attname LIKE '%nonce'
    LOOP
      EXECUTE format('UPDATE %s SET %I = %L', stored.relation, stored.attname, '${nonce}');
    END LOOP;
  END $$`;

/** A migrated database with no server, so nothing publishes unless the test does. The caller closes it. */
export async function openTestDatabase(settings: Record<string, string> = {}) {
  const { env, drop } = await copyMigratedDatabase();
  const db = await openDatabase(readSettings({ ...env, ...settings }));
  await db.query(replaceNonce(randomBytes(6).toString("hex")));
  return { db, env, close: () => db.close().then(drop) };
}

export type OpenTestDatabase = Awaited<ReturnType<typeof openTestDatabase>>;
