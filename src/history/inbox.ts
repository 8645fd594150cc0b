import { onlyRow, type Reader, type Sql } from "../db/sql.ts";

/** About a second's work, which fits any statement's deadline. */
const SMALL_BYTES = 10_000_000;
const LARGE_DEADLINE_MS = 6 * 3_600_000;

/**
 * Returns once every write to a tracked table that committed before the call has its version. In a transaction, which
 * must be READ COMMITTED, it leaves out that transaction's own writes, and nobody else takes any in until the end.
 */
export async function takeInInbox(sql: Sql | Reader): Promise<void> {
  let outcome = "busy";
  while (outcome !== "done") {
    const answer: Promise<{ outcome: string }[]> = (sql as Reader).query(
      "SELECT tidemark.try_inbox($1) AS outcome",
      [outcome === "large" ? null : SMALL_BYTES],
      outcome === "large" ? { deadlineMs: LARGE_DEADLINE_MS } : {},
    );
    ({ outcome } = await onlyRow(answer));
  }
}
