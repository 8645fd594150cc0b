import { databaseTime, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { Instant } from "../records/time.ts";

/** Refuses an argument that asks what history cannot know yet. Gives the present. */
export async function checkNotFuture(db: Sql, name: string, instant: Instant): Promise<Instant> {
  const now = await databaseTime(db);
  // A caller's "now" may be a little ahead of the database's.
  if (Date.parse(instant) > Date.parse(now) + 60_000) throw invalid(`${name} is in the future; it is now ${now}.`);
  return now;
}
