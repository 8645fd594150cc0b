import type { Connections } from "../db/connections.ts";
import type { Sql } from "../db/sql.ts";
import { beginChange, explainRefusal, findTracked } from "./tracking.ts";
import { dropTriggersSql } from "./triggers.ts";

export async function forget(tx: Sql, id: number): Promise<void> {
  await tx.query(dropTriggersSql(id));
  await tx.query("SET LOCAL tidemark.untracking = on");
  await tx.query("DELETE FROM tidemark.tracking WHERE id = $1", [id]);
}

/** Removes a table's triggers. Its history and its two date columns stay. Gives its subject. */
export function untrack(db: Connections, name: string, { makePrivate = false } = {}): Promise<string> {
  async function remove(tx: Sql) {
    await beginChange(tx);
    const { id, subject } = (await findTracked(tx, name)).tracking;
    await forget(tx, id);
    if (makePrivate) await tx.query("UPDATE tidemark.subject SET public = false WHERE name = $1", [subject]);
    return subject;
  }
  return db.transaction(remove).catch(explainRefusal);
}
