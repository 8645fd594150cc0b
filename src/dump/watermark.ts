import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { Instant } from "../records/time.ts";

// Autovacuum has no role, and dates no row.
const SESSIONS = `
  SELECT date_trunc('milliseconds', least(now(), min(xact_start)), 'UTC') AS watermark, quote_ident(current_user) AS role,
    min(usename) FILTER (WHERE backend_type IS NULL) AS "hiddenRole", bool_or(state = 'disabled') AS "isUntracked"
  FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()`;

/** An instant before which no transaction that is still open, or yet to come, can date a row. */
export async function measureWatermark(sql: Sql): Promise<Instant> {
  const { watermark, role, hiddenRole, isUntracked } = await onlyRow(
    sql.query<{ watermark: Instant; role: string; hiddenRole: string | null; isUntracked: boolean | null }>(SESSIONS),
  );
  const unknown = (cause: string) => invalid(`The watermark cannot be measured: ${cause}`);
  if (hiddenRole) {
    throw unknown(
      `${role} cannot see when the transactions of ${hiddenRole} began. GRANT pg_read_all_stats TO ${role};`,
    );
  }
  if (isUntracked) throw unknown("a session hides when its transaction began. Turn track_activities on.");
  // Asked second, so that a transaction which is prepared meanwhile shows in one of the two.
  const [prepared] = await sql.query<{ gid: string }>(
    "SELECT gid FROM pg_prepared_xacts WHERE database = current_database() LIMIT 1",
  );
  if (prepared) throw unknown(`the prepared transaction ${prepared.gid} has no known start. Try again once it ends.`);
  return watermark;
}
