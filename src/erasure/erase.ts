import { keepVerdicts } from "../alerts/matching/verdicts.ts";
import type { Database } from "../db/database.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid, messageOf, TidemarkError } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { queueSql } from "../feed/queue.ts";
import { forgottenId } from "../history/redaction.ts";
import { preferIndexes } from "../ingest/rows.ts";
import { isCatalogueSubject, sourceOf } from "../records/document.ts";
import { finishRedactions } from "../tracking/redactions.ts";
import { explainRefusal } from "../tracking/tracking.ts";
import { eraseFromCatalogue } from "./catalogue.ts";
import { eraseFromInbox, holdInbox } from "./inbox.ts";
import { isStillInTable } from "./live-table.ts";
import { type Erasure, logErasure, previewErasure, readErasure, requireReason, type Target } from "./log.ts";
import { type ErasureRequest, findTarget } from "./target.ts";

async function redactRecord(tx: Sql, target: Target): Promise<Erasure> {
  const { subject, recordId, fields } = target;
  const { count } = await onlyRow(
    tx.query<{ count: number }>("SELECT tidemark.redact($1, $2, $3, 'erased') AS count", [subject, [recordId], fields]),
  );
  return logErasure(tx, target, count);
}

/** Of a tracked table, this does only the first batch. The log already keeps later writes from recording the fields. */
async function redactSubject(tx: Sql, target: Target): Promise<Erasure> {
  const { subject, fields } = target;
  const { id } = await logErasure(tx, target, 0);
  await tx.query("INSERT INTO tidemark.redaction (subject, fields, erasure) VALUES ($1, $2, $3)", [
    subject,
    fields,
    id,
  ]);
  await tx.query(`SELECT tidemark.${isCatalogueSubject(subject) ? "finish_redactions" : "continue_redaction"}($1)`, [
    subject,
  ]);
  return readErasure(tx, id);
}

const COUNT_HOLDING = `SELECT count(*) FROM tidemark.version born JOIN tidemark.version v USING (record_id)
  WHERE born.subject = $1 AND born.version = 1
    AND (v.document <> tidemark.without_fields($1, v.document, $2) OR v.hidden ?| $2)`;

/** Only counts, because a rewrite that is rolled back would hold up writers and the feed as long as a real one. */
async function previewSubject(tx: Sql, target: Target): Promise<Erasure> {
  await requireReason(tx);
  const { count } = await onlyRow(tx.query<{ count: number }>(COUNT_HOLDING, [target.subject, target.fields]));
  return previewErasure(tx, target, count);
}

async function finish(db: Database, { id, subject }: Erasure): Promise<Erasure> {
  await finishRedactions(db, subject).catch((error) => {
    throw new TidemarkError(
      "UNAVAILABLE",
      `Erasure ${id} has begun, and was interrupted (${messageOf(error)}). A running server finishes it, and so does tidemark tick.`,
    );
  });
  return readErasure(db, id);
}

const RENAMES = [
  `UPDATE tidemark.version SET record_id = $2, document = jsonb_set(document, '{id}', to_jsonb($2::text), false)
   WHERE record_id = $1`,
  `WITH duplicate AS (UPDATE tidemark.version SET canonical_id = $2 WHERE canonical_id = $1 RETURNING record_id)
   UPDATE tidemark.event SET canonical_id = $2 WHERE record_id = ANY (ARRAY(TABLE duplicate)) AND canonical_id = $1`,
  "UPDATE tidemark.event SET record_id = $2 WHERE record_id = $1",
  "UPDATE tidemark.span SET record_id = $2 WHERE record_id = $1",
  `UPDATE tidemark.pending SET record_ids = array_replace(record_ids, $1, $2)
   WHERE id = ANY (ARRAY(SELECT id FROM tidemark.feed, LATERAL ${queueSql("ALL")} queue WHERE $1 = ANY (record_ids)))`,
  "UPDATE tidemark.listed_record SET record_id = $2 WHERE record_id = $1",
  // A sum over the listing's ids, from which the others could be subtracted.
  "UPDATE tidemark.listing SET ids_hash = $2 WHERE source = split_part($1, ':', 1)",
  ...["erasure", "match", "matching_deadline", "matching_verdict"].map(
    (table) => `UPDATE tidemark.${table} SET record_id = $2 WHERE record_id = $1`,
  ),
];

/** Gives an erased record another id everywhere, and returns it. */
async function replaceId(tx: Sql, target: Target): Promise<string> {
  const recordId = forgottenId(sourceOf(target.subject, target.recordId as string));
  for (const rename of RENAMES) await tx.query(rename, [target.recordId, recordId]);
  return recordId;
}

/**
 * Takes a record, some of its fields, or fields of every record out of history, and keeps later writes from
 * recording them. `db` must act with a reason. Returns once mirrors can see it.
 */
export async function erase(db: Database, request: ErasureRequest, { dryRun = false } = {}): Promise<Erasure> {
  // So that what was committed before gets its own events, and not those of an erased record.
  await publishPending(db);
  const target = await findTarget(db, request);
  if (request.forgetId && (await isStillInTable(db, target))) {
    throw invalid(`${target.subject} still has this row, which would be recorded again under its id. Delete it first.`);
  }
  if (dryRun && target.recordId === null) return db.transaction((tx) => previewSubject(tx, target));
  async function eraseAll(tx: Sql) {
    await requireReason(tx);
    const isTracked = !isCatalogueSubject(target.subject);
    await (isTracked ? holdInbox(tx) : eraseFromCatalogue(tx, target));
    await preferIndexes(tx);
    await tx.query("SELECT tidemark.begin_redaction($1)", [target.subject]);
    if (!isTracked) await keepVerdicts(tx, target);
    const erasure = await (target.recordId === null ? redactSubject(tx, target) : redactRecord(tx, target));
    if (isTracked) await eraseFromInbox(tx, target, !!request.forgetId);
    return request.forgetId ? { ...erasure, recordId: await replaceId(tx, target) } : erasure;
  }
  const erasure = await db.transaction(eraseAll, { dryRun }).catch(explainRefusal);
  if (!dryRun) await publishPending(db);
  return erasure.finished ? erasure : finish(db, erasure);
}
