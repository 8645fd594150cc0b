// Reverting subsidies and notices.
import type { Sql } from "../db/sql.ts";
import { lastVersionSql, type Removal, versionSql } from "../history/version.ts";
import { writeAs } from "../history/writer.ts";
import { type CatalogueRow, insertRows, updateRows } from "../ingest/rows.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { CHANGED_SINCE, chooseActions, listSql, REMOVED_AGAIN, refuse, STEPS } from "./steps.ts";

/** A record holds up to 1 MB. */
const BATCH_SIZE = 200;

const TARGET = `${versionSql("s.id", "s.target_version")} target`;

/** Takes the locks that an import takes, in its order. A removed record has no row, so its source stands for it. */
export async function lockRecords(tx: Sql, { name }: CatalogueSubject): Promise<void> {
  await tx.query(
    `SELECT tidemark.admit(id, $1) FROM (SELECT id FROM tidemark.source
       WHERE id IN (SELECT split_part(id, ':', 1) FROM ${STEPS} WHERE subject = $1) ORDER BY id FOR NO KEY UPDATE) locked`,
    [name],
  );
  await tx.query("SELECT pg_advisory_xact_lock(hashtext('tidemark.removal'))");
  await tx.query(
    `SELECT count(*) FROM (SELECT FROM tidemark.${name} WHERE id IN (SELECT id FROM ${STEPS}) ORDER BY id FOR UPDATE) locked`,
  );
}

// A version holds the status that was served, not the one declared. What is declared now stays if it would have served
// the same, and else a record that its dates closed is left to them.
const declaredSql = ({ name }: CatalogueSubject) => `(
  SELECT declared FROM ${TARGET}, ${lastVersionSql("s.id")} last,
    unnest(ARRAY[coalesce(last.declared_status, (SELECT declared_status FROM tidemark.${name} r WHERE r.id = s.id)),
      'open', target.document ->> 'status']) WITH ORDINALITY candidates (declared, place)
  WHERE place = 3
    OR tidemark.status_at(declared, target.document -> 'application_window', target.valid_from) = target.document ->> 'status'
  ORDER BY place LIMIT 1)`;

const LAST_WRITTEN = `(SELECT CASE WHEN removal IS NULL THEN tidemark.content(document) END FROM tidemark.version
  WHERE record_id = s.id AND cause <> 'date_passed' ORDER BY version DESC LIMIT 1)`;

export async function checkRecords(tx: Sql, subject: CatalogueSubject): Promise<void> {
  const { name } = subject;
  await tx.query(
    `UPDATE ${STEPS} s SET present = (SELECT document FROM ${lastVersionSql("s.id")} last WHERE removal IS NULL),
       target = target || jsonb_strip_nulls(jsonb_build_object(
         'status', tidemark.status_at(${declaredSql(subject)}, target -> 'application_window', now()),
         'application_window', tidemark.window_at(target -> 'application_window', now())))
     WHERE subject = $1`,
    [name],
  );
  await chooseActions(
    tx,
    name,
    `ARRAY(SELECT key FROM jsonb_each(tidemark.content(s.target)) wanted FULL JOIN jsonb_each(tidemark.content(s.present)) held USING (key)
      WHERE wanted.value IS DISTINCT FROM held.value ORDER BY key)`,
  );
  // Removed then and now, but as a duplicate only one of those times, or of another record.
  await tx.query(
    `UPDATE ${STEPS} s SET action = 'delete' WHERE subject = $1 AND target IS NULL AND present IS NULL
       AND (SELECT canonical_id FROM ${lastVersionSql("s.id")} last) IS DISTINCT FROM (SELECT canonical_id FROM ${TARGET})`,
    [name],
  );
  await refuse(
    tx,
    name,
    "ERASED",
    `CASE WHEN s.action IN ('insert', 'update') THEN 'history no longer has its erased ' || ${listSql(
      `ARRAY(SELECT field FROM unnest(s.erased) field, string_to_array(field, '.') path
        WHERE s.present IS NULL OR s.present #> path IS DISTINCT FROM s.target #> path)`,
    )} END`,
  );
  await refuse(
    tx,
    name,
    "CHANGED_SINCE",
    `CASE WHEN s.action IS NOT NULL AND s.undone_version IS NOT NULL
      AND (${LAST_WRITTEN} IS DISTINCT FROM tidemark.content(s.undone) OR ${REMOVED_AGAIN}
        OR (SELECT canonical_id FROM ${lastVersionSql("s.id")} last)
          IS DISTINCT FROM (SELECT canonical_id FROM ${versionSql("s.id", "s.undone_version")} undone)) THEN ${CHANGED_SINCE} END`,
  );
  await refuse(
    tx,
    name,
    "REJECTED",
    `(SELECT CASE WHEN target.removal = 'source_disabled' THEN 'that version is of its source being disabled'
        WHEN s.action = 'delete' AND (SELECT removal FROM ${lastVersionSql("target.canonical_id")} kept) IS NOT NULL
        THEN format('it was a duplicate of %s, which is removed', target.canonical_id) END FROM ${TARGET})`,
  );
}

type Step = CatalogueRow & { id: string; isPresent: boolean };

export async function writeRecords(tx: Sql, subject: CatalogueSubject, closingSoonMs: number): Promise<void> {
  const removals = await tx.query<{ removal: Removal; canonicalId: string | null; ids: string[] }>(
    `SELECT coalesce(target.removal, 'deleted') AS removal, target.canonical_id AS "canonicalId", array_agg(s.id) AS ids
     FROM ${STEPS} s LEFT JOIN LATERAL ${TARGET} ON true WHERE s.subject = $1 AND action = 'delete' GROUP BY 1, 2`,
    [subject.name],
  );
  // Only a DELETE makes a removal, so a record whose reason changes comes back first.
  for (let after: string | undefined = ""; after !== undefined; ) {
    const steps: Step[] = await tx.query(
      `SELECT id, present IS NOT NULL AS "isPresent", coalesce(target, last_known) AS document, ${declaredSql(subject)} AS "declaredStatus",
         greatest(tidemark.transaction_start(), (SELECT valid_from FROM ${lastVersionSql("s.id")} last)) AS at
       FROM ${STEPS} s WHERE subject = $1 AND id > $2 AND action IS NOT NULL AND (target IS NOT NULL OR present IS NULL)
       ORDER BY id LIMIT ${BATCH_SIZE}`,
      [subject.name, after],
    );
    const where = (isPresent: boolean) => steps.filter((step) => step.isPresent === isPresent);
    await updateRows(tx, subject, where(true), closingSoonMs);
    const inserted = await insertRows(tx, subject, where(false), closingSoonMs, "keep");
    const overtaken = where(false).filter(({ id }) => !inserted.some((row) => row.id === id));
    if (overtaken.length) {
      await tx.query(
        `UPDATE ${STEPS} SET problem = 'CHANGED_SINCE', message = 'another writer has just inserted it' WHERE id = ANY ($1)`,
        [overtaken.map(({ id }) => id)],
      );
    }
    after = steps[BATCH_SIZE - 1]?.id;
  }
  for (const { removal, canonicalId, ids } of removals) {
    await writeAs(tx, { cause: "revert", removal, canonicalId: canonicalId ?? undefined });
    await tx.query(`DELETE FROM tidemark.${subject.name} WHERE id = ANY ($1)`, [ids]);
  }
  await writeAs(tx, { cause: "revert" });
}
