import type { Sql } from "../db/sql.ts";

/** Where a tracked table stands. */
export interface Standing {
  id: number;
  subject: string;
  tableOid: number | null;
  /** Why its history is not whole, and will not be until a person acts. */
  problem: string | null;
  /** Why a write could not be noted, until a comparison has made up for it. */
  missed: string | null;
  /** Whether history may differ from the table until the two have been compared. */
  isStale: boolean;
  /** Whether a comparison has begun, and whether that will do for the table as it is now. */
  comparison: "current" | "outdated" | null;
  needsCompiling: boolean;
  /** Public, with row-level security that nobody has confirmed. */
  isExposed: boolean;
  /** Made private for that reason. */
  isWithdrawn: boolean;
}

export const readStandings = (sql: Sql, id?: number) =>
  sql.query<Standing>(
    `SELECT id, t.subject, relation::oid AS "tableOid", problem, missed, is_stale AS "isStale",
       (SELECT CASE WHEN missed IS NULL AND fingerprint = tidemark.fingerprint(t, relation) THEN 'current' ELSE 'outdated' END
        FROM tidemark.comparison WHERE subject = t.subject) AS comparison,
       relation IS NOT NULL AND structure IS DISTINCT FROM tidemark.structure(id, relation) AS "needsCompiling",
       public AND NOT every_row AND EXISTS (SELECT FROM pg_class WHERE oid = relation AND relrowsecurity) AS "isExposed",
       is_withdrawn AS "isWithdrawn"
     FROM tidemark.tracked_table JOIN tidemark.tracking t USING (id) JOIN tidemark.subject ON name = t.subject
     WHERE id = $1 OR $1 IS NULL ORDER BY t.subject`,
    [id],
  );

/** What a person must do about a table, as a sentence without its subject. */
export function attentionFor({ problem, isExposed, isWithdrawn }: Standing): string | undefined {
  if (problem) return `has no whole history: ${problem}. Mend that, and run tidemark track.`;
  if (!isExposed && !isWithdrawn) return undefined;
  return (
    `${isExposed ? "is public, and has" : "was made private, because it has"} gained row-level security. ` +
    "Run tidemark track with --private, or with --public --every-row --including-history."
  );
}
