import type { Connections } from "../db/connections.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid, messageOf } from "../errors.ts";
import { tableWithOid } from "./table.ts";
import { beginChange, explainRefusal, readTrackings, type Tracking } from "./tracking.ts";
import { compileTriggers } from "./triggers.ts";
import { forget } from "./untrack.ts";

const trackingWithId = async (tx: Sql, wanted: number) => (await readTrackings(tx)).find(({ id }) => id === wanted);

async function reconcileDropped(tx: Sql, { id, tableName }: Tracking): Promise<void> {
  const { exists } = await onlyRow(
    tx.query<{ exists: boolean }>("SELECT to_regclass($1) IS NOT NULL AS exists", [tableName]),
  );
  if (exists) throw invalid(`${tableName} has lost its triggers. Run tidemark track on it again.`);
  await tx.query("SELECT tidemark.reconcile($1)", [id]);
  await forget(tx, id);
}

async function reconcile(tx: Sql, id: number): Promise<void> {
  await beginChange(tx);
  const tracking = await trackingWithId(tx, id);
  // Another node may have come first.
  if (!tracking?.isStale) return;
  const table = await tableWithOid(tx, tracking.tableOid);
  if (!table) return reconcileDropped(tx, tracking);
  await tx.query(`LOCK TABLE ${table.sql} IN SHARE ROW EXCLUSIVE MODE`);
  const statements = await compileTriggers(tx, id, tracking.subject, table);
  // Unobstructed, so no key column is among those that were dropped.
  await tx.query(
    `UPDATE tidemark.tracking t SET table_name = $2, numbered_in = tidemark.numbering($3), columns = (
       SELECT jsonb_agg(to_jsonb(c) - 'type' - 'is_generated') FROM tidemark.columns_of(t, $3) c WHERE role <> 'added')
     WHERE id = $1`,
    [id, table.sql, table.oid],
  );
  for (const statement of statements) await tx.query(statement);
  await tx.query("SELECT tidemark.reconcile($1)", [id]);
}

/** Catches up with changes of schema, which fire no trigger. Gives what stood in the way, a line for each table. */
export async function reconcileAltered(db: Connections): Promise<string[]> {
  const problems: string[] = [];
  for (const { id, subject, isStale } of await readTrackings(db)) {
    if (!isStale) continue;
    await db
      .transaction((tx) => reconcile(tx, id))
      .catch(explainRefusal)
      .catch((error) => problems.push(`${subject} was not reconciled: ${messageOf(error)}`));
  }
  return problems;
}
