import type { Sql } from "../db/sql.ts";

/** Something that a table cannot be created without, and that `pg_dump --table` leaves out. */
export interface Prerequisite {
  /** How `pg_restore --list` marks it. */
  mark: string;
  schema: string | null;
  /** Set for a sequence. */
  sequence: string | null;
  /** For a sequence: whether it belongs to a column of one of the tables. */
  isOwn: boolean;
}

// From each object to what it depends on, and to its parts, which have dependencies of their own. Postgres records
// none for a function's source text. A restore has no search path, so only the calls that name a schema matter to it.
const PREREQUISITES = `
  WITH RECURSIVE needed (class, id) AS (
    SELECT 'pg_class'::regclass::oid, unnest($1::oid[])
    UNION SELECT next.* FROM needed, LATERAL (
      SELECT refclassid, refobjid FROM pg_depend WHERE (classid, objid) = (class, id) AND (refclassid <> 'pg_class'::regclass
        OR EXISTS (SELECT FROM pg_class WHERE oid = refobjid AND relkind IN ('S', 'c')))
      UNION ALL SELECT tableoid, oid FROM pg_attrdef WHERE class = 'pg_class'::regclass AND adrelid = id
      UNION ALL SELECT tableoid, oid FROM pg_constraint
        WHERE contype <> 'f' AND (class, id) IN (('pg_class'::regclass, conrelid), ('pg_type'::regclass, contypid))
      UNION ALL SELECT 'pg_class'::regclass, conindid FROM pg_constraint WHERE (tableoid, oid) = (class, id) AND conindid <> 0
      UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE (tableoid, oid) = (class, id) AND typrelid <> 0
      UNION ALL SELECT callee.tableoid, callee.oid
        FROM pg_proc caller, regexp_matches(caller.prosrc, '([[:alpha:]_]\\w*|"[^"]+")\\.([[:alpha:]_]\\w*|"[^"]+")\\s*\\(', 'g') call,
          parse_ident(array_to_string(call, '.')) parts, pg_namespace home, pg_proc callee
        WHERE (caller.tableoid, caller.oid) = (class, id) AND home.nspname = parts[1]::name AND home.nspname !~ '^(pg_|information_schema$)'
          AND (callee.pronamespace, callee.proname) = (home.oid, parts[2]::name)
    ) next)
  SELECT format('; %s %s ', class, id) AS mark, nspname AS schema, relname AS sequence,
    EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (class, id) AND refobjid = ANY ($1)) AS "isOwn"
  FROM needed LEFT JOIN pg_class s ON (s.tableoid, s.oid, relkind) = (class, id, 'S')
  LEFT JOIN pg_namespace n ON n.oid = coalesce(relnamespace, CASE WHEN class = 'pg_namespace'::regclass THEN id END)`;

/** The schemas, sequences, types, functions, collations and extensions that some tables need. */
export const readPrerequisites = (sql: Sql, tableOids: number[]) => sql.query<Prerequisite>(PREREQUISITES, [tableOids]);
