import type { Database } from "../db/database.ts";
import { sqlStateOf } from "../db/failures.ts";
import type { Sql } from "../db/sql.ts";
import { invalid, messageOf } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { writeAs } from "../history/writer.ts";
import type { ImportReport } from "../ingest/listing.ts";
import { explainRefusal } from "../tracking/tracking.ts";
import { Merger, type RemovalOptions } from "./merger.ts";
import { hasCells, readSource, type Source, type SourceOptions } from "./source.ts";
import { stage } from "./stage.ts";
import { readTarget } from "./target.ts";

export interface MergeOptions extends SourceOptions, RemovalOptions {
  /** The columns by which a record of the source finds its row. */
  key: string[];
  dryRun?: boolean;
}

function explainConstraint(error: unknown): never {
  if (!/^2[23]/.test(sqlStateOf(error))) return explainRefusal(error);
  const { detail = "" } = error as { detail?: string };
  throw invalid(`The table refuses the merge: ${messageOf(error)}. ${detail.slice(0, 300)} Nothing was written.`);
}

/** Makes a tracked table agree with a file or with records, in one transaction. Rows keep their ids. */
export async function merge(db: Database, table: string, source: Source, options: MergeOptions): Promise<ImportReport> {
  async function write(tx: Sql) {
    const target = await readTarget(tx, table, options.key, hasCells(source, options));
    await writeAs(tx, { cause: "import" });
    const staged = await stage(tx, target, readSource(source, target, options));
    const report = await new Merger(tx, target, staged).run(options);
    // A dry run must meet deferred constraints too.
    await tx.query("SET CONSTRAINTS ALL IMMEDIATE");
    return report;
  }
  const report = await db.transaction(write, { dryRun: options.dryRun }).catch(explainConstraint);
  if (!options.dryRun) await publishPending(db);
  return report;
}
