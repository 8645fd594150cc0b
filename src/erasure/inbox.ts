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

const OF_TARGET = "subject = $1 AND coalesce(record_id = $2, $2 IS NULL)";
// These tables keep the pages of their busiest moment, so they are scanned only when they can hold something.
const IN_COMPARISON = `${OF_TARGET} AND EXISTS (SELECT FROM tidemark.comparison WHERE subject = $1)`;
const IN_INBOX = `${OF_TARGET} AND EXISTS (SELECT FROM tidemark.tracking WHERE subject = $1 AND failure IS NOT NULL)`;

const ADMIT = "SET document = tidemark.admitted_document(subject, record_id, document)";

const REWRITES = [
  `UPDATE tidemark.inbox ${ADMIT} WHERE ${IN_INBOX}`,
  `UPDATE tidemark.difference ${ADMIT} WHERE ${IN_COMPARISON}`,
];

const DELETES = [
  `DELETE FROM tidemark.inbox WHERE ${IN_INBOX}`,
  `DELETE FROM tidemark.difference WHERE ${IN_COMPARISON}`,
  `DELETE FROM tidemark.overtaken WHERE ${IN_COMPARISON}`,
];

/** Applies a logged erasure to what still waits: a comparison that is under way, or notes that cannot be taken in. */
export async function eraseFromInbox(tx: Sql, { subject, recordId }: Target, forgetsId: boolean): Promise<void> {
  await tx.query("SET LOCAL tidemark.taking_in = on");
  for (const statement of forgetsId ? DELETES : REWRITES) await tx.query(statement, [subject, recordId]);
}
