// Writes a revert to tracked tables, and checks what their triggers and cascades made of it.
import type { Sql } from "../db/sql.ts";
import { readRows } from "./check-rows.ts";
import { listSql, refuse, STEPS } from "./steps.ts";
import { differingSql, type RowTable } from "./table.ts";
import { writeAroundClashes } from "./unique.ts";
import { writeSteps } from "./write-statement.ts";

/** Plans to write again what AFTER triggers and cascades changed, such as a parent's count of the rows that went. */
async function planCorrections(tx: Sql, table: RowTable): Promise<boolean> {
  await readRows(tx, table);
  const disturbed = differingSql(table, "coalesce(s.written, s.target)", "s.present");
  const [found] = await tx.query(
    `WITH planned AS (
       UPDATE ${STEPS} s SET action = 'update', written = NULL,
         fields = ARRAY(SELECT field FROM unnest(${disturbed}) field WHERE s.target ? field)
       WHERE subject = $1 AND s.target ?| ${disturbed} RETURNING id)
     SELECT FROM planned LIMIT 1`,
    [table.subject],
  );
  return !!found;
}

/** Refuses rows that are not as planned. Only what the application's triggers set may differ, and gets a note. */
async function verify(tx: Sql, table: RowTable): Promise<string[]> {
  const { subject, hasTriggers } = table;
  const differing = differingSql(table, "s.target", "s.present");
  const unexplained = hasTriggers ? differingSql(table, "coalesce(s.written, s.target)", "s.present") : differing;
  await refuse(
    tx,
    subject,
    "REJECTED",
    `CASE WHEN (s.target IS NULL) <> (s.present IS NULL) THEN 'a trigger or a cascade undid the write'
      ELSE 'its table did not keep the old value of ' || ${listSql(unexplained)} END`,
  );
  if (!hasTriggers) return [];
  const stamped = await tx.query<{ field: string }>(
    `SELECT DISTINCT unnest(${differing}) AS field FROM ${STEPS} s WHERE subject = $1 ORDER BY 1`,
    [subject],
  );
  return stamped.length ? [`The triggers of ${subject} set ${stamped.map(({ field }) => field).join(", ")} anew.`] : [];
}

/** Gives notes on what is not as it was. */
export async function writeRows(tx: Sql, tables: RowTable[]): Promise<string[]> {
  await writeAroundClashes(tx, tables);
  let isDisturbed = false;
  for (const table of tables) isDisturbed = (await planCorrections(tx, table)) || isDisturbed;
  if (isDisturbed) await writeSteps(tx, tables);
  const notes = [];
  for (const table of tables) {
    if (isDisturbed) await readRows(tx, table);
    notes.push(...(await verify(tx, table)));
  }
  return notes;
}

/** After `TRUNCATE … RESTART IDENTITY`, a sequence would give the restored rows' numbers again. No rollback undoes this. */
export async function advanceSequences(tx: Sql, { subject, sql, writable }: RowTable): Promise<void> {
  for (const { name, field } of writable.filter(({ kind, defaultSql }) => /^int/.test(kind) && defaultSql)) {
    await tx.query(
      `SELECT setval(seqrelid, highest) FROM pg_sequence,
         (SELECT max((target ->> $4)::bigint) AS highest FROM ${STEPS} WHERE subject = $1 AND action = 'insert') restored
       WHERE seqrelid = pg_get_serial_sequence($2, $3)::regclass AND seqincrement > 0 AND NOT seqcycle
         AND highest BETWEEN coalesce(pg_sequence_last_value(seqrelid) + 1, seqstart) AND seqmax`,
      [subject, sql, name, field],
    );
  }
}
