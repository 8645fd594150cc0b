import type { Database } from "../db/database.ts";
import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { lastVersionSql, Version, type VersionRow, versionColumns } from "../history/version.ts";
import { isCatalogueSubject, sourceOf } from "../records/document.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { lockStored, type Stored } from "./rows.ts";

export async function lastVersion(tx: Sql, id: string): Promise<Version> {
  const [last] = await tx.query<VersionRow>(`SELECT ${versionColumns()} FROM ${lastVersionSql("$1::text")} v`, [id]);
  if (!last) throw invalid(`There is no record ${JSON.stringify(id)}. Give its full id, as <source>:<key>.`);
  return new Version(id, last);
}

/** Changes one record in a transaction, and gives its last version once that is published. */
export async function changeRecord(
  db: Database,
  id: string,
  change: (tx: Sql, subject: CatalogueSubject, stored: Stored) => Promise<void>,
): Promise<Version> {
  const last = await db.transaction(async (tx) => {
    const { subject: name } = await lastVersion(tx, id);
    if (!isCatalogueSubject(name)) throw invalid(`${id} is a row of a tracked table. Change it there, with SQL.`);
    await tx.query("SELECT tidemark.admit($1, $2)", [sourceOf(name, id), name]);
    // A removed record has no row to lock, so an import that may be restoring it is waited for here.
    await tx.query("SELECT FROM tidemark.source WHERE id = $1 FOR NO KEY UPDATE", [sourceOf(name, id)]);
    // One at a time, or two records could each become the other's duplicate.
    await tx.query("SELECT pg_advisory_xact_lock(hashtext('tidemark.removal'))");
    const subject = catalogueSubjects[name];
    const stored = (await lockStored(tx, subject, [id])).get(id);
    if (!stored || stored.removal === "erased") throw invalid(`${id} was erased, and nothing is left of it to change.`);
    await change(tx, subject, stored);
    return lastVersion(tx, id);
  });
  await publishPending(db);
  return last;
}
