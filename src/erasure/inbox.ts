// Erasure from what a tracked table's writers and comparisons have noted, and is not history yet.
import type { Sql } from "../db/sql.ts";
import { takeInInbox } from "../history/inbox.ts";
import { beginChange } from "../tracking/tracking.ts";
import type { Target } from "./log.ts";

/** Makes versions of all that is committed, and keeps further ones out until the transaction ends. Writers go on. */
export async function holdInbox(tx: Sql): Promise<void> {
  await beginChange(tx);
  await takeInInbox(tx);
}

/** Applies a logged erasure to what still waits: a comparison that is under way, or notes that cannot be taken in. */
export async function eraseFromInbox(tx: Sql, { subject, recordId }: Target, forgetsId: boolean): Promise<void> {
  await tx.query("SET LOCAL tidemark.taking_in = on");
  const matching = "WHERE subject = $1 AND coalesce(record_id = $2, $2 IS NULL)";
  const admitted = "SET document = tidemark.admitted_document(subject, record_id, document)";
  const statements = forgetsId
    ? ["inbox", "difference", "overtaken"].map((table) => `DELETE FROM tidemark.${table} ${matching}`)
    : ["inbox", "difference"].map((table) => `UPDATE tidemark.${table} ${admitted} ${matching}`);
  for (const statement of statements) await tx.query(statement, [subject, recordId]);
}
