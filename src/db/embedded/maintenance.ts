import { type Session, SqlError } from "./session.ts";

/** Autovacuum's default thresholds. The catalogues count too: every temporary table leaves dead rows in them. */
const DUE = `
  SELECT format('%s %s', command, oid::regclass)
  FROM pg_class, greatest(reltuples, 0) AS size, LATERAL (VALUES
    ('VACUUM', pg_stat_get_dead_tuples(oid) > 50 + 0.2 * size
      OR pg_stat_get_ins_since_vacuum(oid) > 1000 + 0.2 * size
      OR age(relfrozenxid) > 200000000),
    ('ANALYZE', pg_stat_get_mod_since_analyze(oid) > 50 + 0.1 * size
      AND relkind <> 't' AND oid <> 'pg_statistic'::regclass)
  ) AS work (command, due)
  WHERE relkind IN ('r', 'm', 't') AND relpersistence <> 't' AND due
  UNION ALL
  SELECT 'CHECKPOINT' FROM pg_control_checkpoint() WHERE pg_current_wal_insert_lsn() - redo_lsn > 64 * 1024 * 1024`;

/** Does the work of autovacuum and the checkpointer, neither of which a single-user Postgres runs. */
export function maintain(session: Session) {
  const attempt = (sql: string) => {
    try {
      return session.query(sql);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      console.error(`${sql} failed: ${error.message}`);
      return [];
    }
  };
  attempt("SELECT pg_stat_force_next_flush()");
  for (const command of attempt(DUE)) attempt(command);
}
