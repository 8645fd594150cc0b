import type { Sql } from "../db/sql.ts";
import { TidemarkError } from "../errors.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { coalesce } from "../runtime/coalesce.ts";
import { getOrAdd, perObject } from "../runtime/memo.ts";

interface Standing {
  problem: string | null;
  isBehind: boolean;
}

const STANDING = `SELECT problem, is_stale AND NOT is_restored AS "isBehind" FROM tidemark.tracked_table WHERE subject = $1`;

/** By subject. A reading takes Postgres longer than a page does, so passes that start together share one. */
const readersOn = perObject<Sql, Map<string, () => Promise<Standing[]>>>(() => new Map());

/** Refuses a tracked table whose history may differ from it. A copy of that history would still match its digest. */
export async function checkWhole(sql: Sql, subject: string, { isAdmin }: { isAdmin: boolean }): Promise<void> {
  if (isCatalogueSubject(subject)) return;
  const read = getOrAdd(readersOn(sql), subject, () => coalesce(() => sql.query<Standing>(STANDING, [subject])));
  const [table] = await read();
  if (!table?.problem && !table?.isBehind) return;
  const cause = table.problem
    ? `${isAdmin ? table.problem : "its operator must mend it"}. See tidemark status.`
    : "the table has changed, and a server or tidemark tick has yet to compare the two. Try again shortly.";
  throw new TidemarkError("UNAVAILABLE", `The history of ${subject} may not be whole: ${cause}`);
}
