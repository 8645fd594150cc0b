import type { Database } from "../db/database.ts";
import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { lastVersionSql } from "../history/version.ts";
import { writeAs } from "../history/writer.ts";
import { CATALOGUE_SUBJECTS } from "../records/document.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { reinstate } from "./removal.ts";
import { lockStored, ofSource, preferIndexes } from "./rows.ts";

const BATCH_SIZE = 1_000;

const SWITCH = "UPDATE tidemark.source SET enabled = $2, disabled_at = $3 WHERE id = $1";

async function disable(tx: Sql, subject: CatalogueSubject, source: string): Promise<void> {
  const at = await writeAs(tx, { cause: "source_disabled", removal: "source_disabled" });
  await tx.query(SWITCH, [source, false, at]);
  await tx.query(`DELETE FROM tidemark.${subject.name} WHERE ${ofSource("id", "$1")}`, [source]);
}

async function enable(tx: Sql, subject: CatalogueSubject, source: string, closingSoonMs: number): Promise<void> {
  const at = await writeAs(tx, { cause: "source_enabled" });
  await tx.query(SWITCH, [source, true, null]);
  for (let after: string | undefined = ""; after !== undefined; ) {
    const batch: { id: string }[] = await tx.query(
      `SELECT born.record_id AS id FROM tidemark.version born, LATERAL ${lastVersionSql("born.record_id")} last
       WHERE born.version = 1 AND born.subject = $2 AND ${ofSource("born.record_id", "$1")} AND born.record_id > $3
         AND last.removal = 'source_disabled'
       ORDER BY born.record_id LIMIT ${BATCH_SIZE}`,
      [source, subject.name, after],
    );
    const removed = await lockStored(
      tx,
      subject,
      batch.map(({ id }) => id),
    );
    await reinstate(tx, subject, [...removed.values()], at, closingSoonMs);
    after = batch[BATCH_SIZE - 1]?.id;
  }
}

/** Disabling removes all of a source's records, and enabling restores those. Returns once that is published. */
export async function setSourceEnabled(db: Database, source: string, enabled: boolean): Promise<void> {
  await db.transaction(async (tx) => {
    const [known] = await tx.query<{ subject: string; enabled: boolean }>(
      "SELECT subject, enabled FROM tidemark.source WHERE id = $1 FOR UPDATE",
      [source],
    );
    if (!known) throw invalid(`Unknown source ${JSON.stringify(source)}. \`tidemark source list\` shows the sources.`);
    if (known.enabled === enabled) return;
    await preferIndexes(tx);
    const subject = catalogueSubject(known.subject);
    await (enabled ? enable(tx, subject, source, db.settings.closingSoonMs) : disable(tx, subject, source));
  });
  await publishPending(db);
}

const countSql = (subject: string) =>
  `WHEN '${subject}' THEN (SELECT count(*) FROM tidemark.${subject} r WHERE ${ofSource("r.id", "wanted.id")})`;

const COUNT_RECORDS = `SELECT CASE subject ${CATALOGUE_SUBJECTS.map(countSql).join(" ")} END AS count
  FROM unnest($1::text[], $2::text[]) wanted (id, subject)`;

/** How many records each source has now, removed ones aside. */
export async function countRecords(sql: Sql, sources: readonly { id: string; subject: string }[]): Promise<number[]> {
  const values = [sources.map(({ id }) => id), sources.map(({ subject }) => subject)];
  return (await sql.query<{ count: number }>(COUNT_RECORDS, values)).map(({ count }) => count);
}
