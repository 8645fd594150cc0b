import { onlyRow, type Reader, type Sql } from "../db/sql.ts";
import type { StatementLimits } from "../db/statement-time.ts";

const TRY = "SELECT tidemark.try_inbox($1) AS outcome";

/** About a second's work, which fits any statement's deadline. */
const SMALL_BYTES = 10_000_000;
const LARGE_DEADLINE_MS = 6 * 3_600_000;

/**
 * Returns once every write to a tracked table that committed before the call has its version. In a transaction, which
 * must be READ COMMITTED, it leaves out that transaction's own writes, and nobody else takes any in until the end.
 */
export async function takeInInbox(sql: Sql | Reader): Promise<void> {
  const run: Reader["lookup"] = ("lookup" in sql ? sql.lookup : sql.query).bind(sql);
  const attempt = (mostBytes: number | null, limits?: StatementLimits) =>
    onlyRow(run<{ outcome: "done" | "busy" | "large" }>(TRY, [mostBytes], limits));
  for (;;) {
    let { outcome } = await attempt(SMALL_BYTES);
    if (outcome === "large") ({ outcome } = await attempt(null, { deadlineMs: LARGE_DEADLINE_MS }));
    if (outcome === "done") return;
  }
}
