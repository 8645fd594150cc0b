import type { Sql } from "../../db/sql.ts";
import type { Instant } from "../../records/time.ts";

export interface Freshness {
  id: string;
  stale: boolean;
  lastPullAt: Instant | null;
  /** Null without a schedule, and while it is disabled. */
  nextPullAt: Instant | null;
  lastError: string | null;
}

/** Every source that is scheduled or has been pulled, in order of id. Without a schedule, none can be late. */
export const readFreshness = (db: Sql) =>
  db.query<Freshness>(
    `SELECT id, last_pull_at AS "lastPullAt", last_error AS "lastError",
       CASE WHEN enabled THEN next_pull_at END AS "nextPullAt",
       enabled AND CASE WHEN every_ms IS NULL THEN last_pull_at IS NULL AND last_import_at IS NULL
         ELSE (last_pull_at + 2 * every_ms * interval '1 millisecond' > now()) IS NOT TRUE END AS stale
     FROM tidemark.source LEFT JOIN tidemark.pull_schedule ON source = id
     WHERE every_ms IS NOT NULL OR last_pull_at IS NOT NULL OR last_error IS NOT NULL ORDER BY id`,
  );

function describe({ stale, lastPullAt, nextPullAt, lastError }: Freshness): string {
  const pulled = lastPullAt
    ? `${stale ? "is late: it " : ""}was last pulled at ${lastPullAt}.`
    : "has never been pulled whole.";
  const next = nextPullAt ? ` Its next pull is due at ${nextPullAt}.` : "";
  return `${pulled}${next}${stale && lastError ? ` Last error: ${lastError.split("\n")[0]}` : ""}`;
}

/** The sources' lines of `tidemark status`. */
export const sourceStatus = async (db: Sql) =>
  (await readFreshness(db)).map((source) => ({
    name: source.id,
    needsAttention: source.stale,
    state: describe(source),
  }));
