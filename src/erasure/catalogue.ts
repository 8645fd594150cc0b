// Erasure from the tables of subsidies and notices, which Tidemark owns.
import pg from "pg";
import type { Sql } from "../db/sql.ts";
import { writeAs } from "../history/writer.ts";
import { sourceOf } from "../records/document.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { LIMIT_LOCK_WAITS } from "../tracking/tracking.ts";
import type { Target } from "./log.ts";

/** Waits for the writers that are at work, and keeps others out until the transaction ends. Readers go on. */
async function lockWriters(tx: Sql, subject: string, source: string | null): Promise<void> {
  // An import holds its source, and has read the erasures, before it first writes to the table.
  await tx.query(
    "SELECT FROM tidemark.source WHERE subject = $1 AND coalesce(id = $2, true) ORDER BY id FOR NO KEY UPDATE",
    [subject, source],
  );
  await tx.query(`${LIMIT_LOCK_WAITS}; LOCK tidemark.${subject} IN EXCLUSIVE MODE`);
}

function clearFields(tx: Sql, { subject, recordId, fields }: Target) {
  const columns = catalogueSubject(subject)
    .fields.filter((field) => !["id", "status", "application_window"].includes(field))
    .map(pg.escapeIdentifier);
  const rest = "tidemark.without_fields($1, tidemark.document(r), $2)";
  // A date may have passed since the clock last looked, and the new version must not undo that.
  const at = "greatest(tidemark.transaction_start(), r.updated_at)";
  return tx.query(
    `UPDATE tidemark.${subject} r SET listed_hash = NULL,
       (${columns}) = (SELECT ${columns} FROM jsonb_populate_record(NULL::tidemark.${subject}, ${rest})),
       status = tidemark.status_at(r.declared_status, r.application_window, ${at}),
       application_window = tidemark.window_at(r.application_window, ${at})
     WHERE ${recordId === null ? "$3::text IS NULL" : "r.id = $3"} AND tidemark.document(r) <> ${rest}`,
    [subject, fields, recordId],
  );
}

/** Takes the target out of its subject's table, and so out of search. */
export async function eraseFromCatalogue(tx: Sql, target: Target): Promise<void> {
  const { subject, recordId, fields } = target;
  const source = recordId && sourceOf(subject, recordId);
  await lockWriters(tx, subject, source);
  await writeAs(tx, { cause: "erased", removal: "erased" });
  if (fields) {
    await clearFields(tx, target);
  } else {
    await tx.query(`DELETE FROM tidemark.${subject} WHERE id = $1`, [recordId]);
    await tx.query("DELETE FROM tidemark.warning WHERE record_id = $1", [recordId]);
  }
  // The error of a failed pull names a record, and may quote one of its values.
  await tx.query(
    `UPDATE tidemark.source SET last_error = '[erased]'
     WHERE subject = $1 AND last_error IS NOT NULL AND coalesce(strpos(last_error, $2) > 0, true)`,
    [subject, recordId],
  );
}
