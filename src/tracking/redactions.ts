// Hiding or erasing a column rewrites its table's whole history. That goes in batches, between which the feed moves on.
import type { Database } from "../db/database.ts";
import type { Sql } from "../db/sql.ts";
import { publishPending } from "../feed/publish/publish.ts";

/** The subjects whose history is being rewritten. */
export async function readRedacting(sql: Sql): Promise<string[]> {
  const found = await sql.query<{ subject: string }>("SELECT DISTINCT subject FROM tidemark.redaction ORDER BY 1");
  return found.map(({ subject }) => subject);
}

/** Goes on with the redactions of one subject, or of all. One that is interrupted is taken up by the next caller. */
export async function finishRedactions(db: Database, only?: string, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted) {
    const subject = (await readRedacting(db)).find((name) => name === (only ?? name));
    if (!subject) return;
    await db.transaction((tx) => tx.query("SELECT tidemark.continue_redaction($1)", [subject]));
    // Each batch makes a publisher read again, so one that only ran beside them might never get through.
    await publishPending(db);
  }
}
