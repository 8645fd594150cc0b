import type { Sql } from "../db/sql.ts";
import type { Instant } from "../records/time.ts";
import type { Removal } from "./version.ts";

export interface Writer {
  cause: "import" | "api" | "date_passed" | "source_disabled" | "source_enabled" | "tracking_started";
  /** Instead of the start of the transaction. */
  validFrom?: Instant;
  /** What a DELETE means. */
  removal?: Removal;
  canonicalId?: string;
}

/** Tells the triggers who writes in this transaction from here on. Gives the time its versions start from. */
export async function writeAs(tx: Sql, { cause, validFrom, removal, canonicalId }: Writer): Promise<Instant> {
  const [row] = await tx.query<{ now: Instant }>(
    `SELECT tidemark.transaction_start() AS now, set_config('tidemark.cause', $1, true),
       set_config('tidemark.valid_from', $2, true), set_config('tidemark.removal', $3, true),
       set_config('tidemark.canonical_id', $4, true)`,
    [cause, validFrom ?? "", removal ?? "", canonicalId ?? ""],
  );
  return validFrom ?? (row?.now as Instant);
}
