import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { invalid } from "../errors.ts";
import type { Connections } from "./connections.ts";
import { sqlStateOf } from "./failures.ts";
import { onlyRow, type Sql } from "./sql.ts";

const FOLDER = new URL("../../prisma/migrations/", import.meta.url);

type Migration = { name: string; checksum: string; sql: string };

const readMigrations = (): Migration[] =>
  readdirSync(FOLDER)
    .filter((name) => /^\d{4}_/.test(name))
    .sort()
    .map((name) => {
      // Git may check the files out with either line ending.
      const sql = readFileSync(new URL(`${name}/migration.sql`, FOLDER), "utf8").replaceAll("\r\n", "\n");
      return { name, sql, checksum: hash("sha256", sql) };
    });

async function unapplied(sql: Sql, migrations: Migration[]): Promise<Migration[]> {
  const { exists } = await onlyRow(
    sql.query<{ exists: boolean }>(
      "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'tidemark' AND tablename = 'migration')",
    ),
  );
  const applied = exists ? await sql.query<Migration>("SELECT name, checksum FROM tidemark.migration") : [];
  for (const { name, checksum } of applied) {
    const known = migrations.find((migration) => migration.name === name);
    if (!known) throw invalid(`A newer release of Tidemark migrated this database (${name}). Upgrade Tidemark.`);
    if (known.checksum !== checksum) {
      throw invalid(`Migration ${name} differs from the one this database ran. Reinstall the release that made it.`);
    }
  }
  return migrations.filter(({ name }) => !applied.some((migration) => migration.name === name));
}

// Writers lock a tracked table and then Tidemark's, so those come first. Waiting briefly and trying again lets writers
// pass meanwhile, and keeps a writer of several tables out of a deadlock.
const LOCK_TRACKED = `DO $$
  DECLARE
    tables text := (SELECT string_agg(DISTINCT tgrelid::regclass::text, ', ')
      FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid JOIN pg_class t ON t.oid = tgrelid
      WHERE f.pronamespace = 'tidemark'::regnamespace AND t.relnamespace <> f.pronamespace AND NOT t.relispartition
        AND has_table_privilege(t.oid, 'UPDATE') AND has_schema_privilege(t.relnamespace, 'USAGE'));
    usual_timeout text := current_setting('lock_timeout');
  BEGIN
    PERFORM set_config('lock_timeout', '500ms', true);
    WHILE tables IS NOT NULL LOOP
      BEGIN
        EXECUTE 'LOCK ' || tables;
        EXIT;
      EXCEPTION WHEN lock_not_available THEN
        IF clock_timestamp() > statement_timestamp() + interval '1 minute' THEN
          RAISE 'The upgrade must lock %, which other transactions keep in use. Nothing was changed. Try again.', tables
            USING ERRCODE = 'TM001';
        END IF;
        PERFORM pg_sleep(0.5);
      END;
    END LOOP;
    PERFORM set_config('lock_timeout', usual_timeout, true);
  END $$`;

// An administrator may migrate for the role that runs Tidemark, which must be able to use what that makes.
const HAND_OVER = `
  WITH made (kind, name, owner, schema) AS (
    SELECT 'TABLE', oid::regclass::text, relowner, relnamespace FROM pg_class WHERE relkind IN ('r', 'v', 'p')
    UNION ALL SELECT 'TYPE', oid::regclass::text, relowner, relnamespace FROM pg_class WHERE relkind = 'c'
    UNION ALL SELECT 'ROUTINE', oid::regprocedure::text, proowner, pronamespace FROM pg_proc)
  SELECT format('ALTER %s %s OWNER TO %s', kind, name, usual.relowner::regrole) AS statement FROM made, pg_class usual
  WHERE usual.oid = 'tidemark.migration'::regclass AND schema = usual.relnamespace
    AND owner <> usual.relowner AND pg_get_userbyid(owner) = current_user`;

async function apply(tx: Sql, migrations: Migration[]): Promise<void> {
  await tx.query("SELECT pg_advisory_xact_lock(hashtext('tidemark.migration'))");
  // IF NOT EXISTS would need the right to create schemas even when an administrator has made this one.
  await tx.query(`
    DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'tidemark') THEN CREATE SCHEMA tidemark; END IF; END $$;
    CREATE TABLE IF NOT EXISTS tidemark.migration (
      name text PRIMARY KEY, checksum text NOT NULL, applied_at timestamptz(3) NOT NULL DEFAULT now())`);
  const due = await unapplied(tx, migrations);
  if (due.length) await tx.query(LOCK_TRACKED);
  for (const { name, checksum, sql } of due) {
    await tx.query(sql);
    await tx.query("INSERT INTO tidemark.migration (name, checksum) VALUES ($1, $2)", [name, checksum]);
  }
  for (const { statement } of await tx.query<{ statement: string }>(HAND_OVER)) await tx.query(statement);
}

/** Gives the check that a running node repeats: it refuses a newer release's schema, and says if this one's is whole. */
export function schemaCheck(sql: Sql): () => Promise<boolean> {
  const migrations = readMigrations();
  return async () => (await unapplied(sql, migrations)).length === 0;
}

/** Brings the `tidemark` schema up to date, all or nothing. */
export async function migrate(db: Connections): Promise<void> {
  const migrations = readMigrations();
  try {
    if ((await unapplied(db, migrations)).length) await db.transaction((tx) => apply(tx, migrations));
  } catch (error) {
    if (sqlStateOf(error) !== "42501") throw error;
    throw invalid(
      `This database role cannot set up the tidemark schema (${(error as Error).message}). ` +
        "Grant it CREATE on the database, or make it the owner of that schema.",
    );
  }
}
