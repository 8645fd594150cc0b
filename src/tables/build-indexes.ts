import type { Connections } from "../db/connections.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { loadTables } from "./load.ts";
import type { TrackedTable } from "./model.ts";
import { type PastIndex, wantedIndexes } from "./past-index.ts";

const IS_UNCHANGED = "SELECT FROM tidemark.tracking WHERE id = $1 AND xmin::text = $2";

const DROP_OTHERS = `WITH dropped AS (DELETE FROM tidemark.past_index WHERE subject = $1 AND entry_sql <> ALL ($2) RETURNING id)
  DELETE FROM tidemark.past_entry WHERE EXISTS (TABLE dropped) AND index_id = ANY (ARRAY(TABLE dropped))
    AND record_id >= $1 || ':' AND record_id < $1 || ';'`;

const ADD = `INSERT INTO tidemark.past_index (subject, entry_sql, fields) SELECT $1, $2, $3
  WHERE NOT EXISTS (SELECT FROM tidemark.past_index WHERE subject = $1 AND entry_sql = $2)`;

async function declare(tx: Sql, { id, revision, subject, key }: TrackedTable, indexes: PastIndex[]): Promise<void> {
  await tx.query("SELECT tidemark.lock_inbox()");
  // Whoever changed the table meanwhile declares its indexes too.
  if (!(await tx.query(IS_UNCHANGED, [id, revision])).length) return;
  await tx.query(DROP_OTHERS, [subject, indexes.map(({ entrySql }) => entrySql)]);
  for (const { columns, rank, entrySql } of indexes) {
    const read = [...columns, ...(rank ? [rank] : key)];
    await tx.query(ADD, [subject, entrySql, read.flatMap(({ field, formerFields }) => [field, ...formerFields])]);
  }
}

/**
 * Gives every tracked table the indexes of its past that it should have, and drops others. Each batch is a transaction,
 * so writers and readers go on, and whoever calls this next takes up what is left.
 */
export async function buildPastIndexes(db: Connections, signal?: AbortSignal): Promise<void> {
  for (const [table, indexes] of wantedIndexes(await loadTables(db))) {
    const { pastIndexes, subject } = table;
    if (pastIndexes.size === indexes.length && indexes.every(({ entrySql }) => pastIndexes.has(entrySql))) continue;
    await db.transaction((tx) => declare(tx, table, indexes));
    const step = (tx: Sql) =>
      onlyRow(tx.query<{ goesOn: boolean }>('SELECT tidemark.continue_past_indexes($1) AS "goesOn"', [subject]));
    while (!signal?.aborted && (await db.transaction(step)).goesOn);
  }
}
