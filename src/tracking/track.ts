import pg from "pg";
import type { Database } from "../db/database.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { writeAs } from "../history/writer.ts";
import { chooseColumns, chooseKey, missingDates } from "./columns.ts";
import type { Declaration } from "./declaration.ts";
import { checkParents } from "./parents.ts";
import { findTable, readColumns, subjectOf, type Table } from "./table.ts";
import { beginChange, explainRefusal, readTrackings, type TrackedColumn, type Tracking } from "./tracking.ts";
import { compileTriggers } from "./triggers.ts";

const literal = pg.escapeLiteral;

export interface TrackOptions {
  /** Allows a table that was private to become public. */
  includingHistory?: boolean;
  dryRun?: boolean;
}

export interface Tracked {
  id: number;
  subject: string;
  table: Table;
  isPublic: boolean;
  columns: TrackedColumn[];
  /** What was run, or with `dryRun` would be. */
  statements: string[];
  /** How many versions it took to bring history level with the table. */
  versions: number;
}

const KINDS: Record<string, string> = { v: "a view", m: "a materialized view", f: "a foreign table" };

function checkTrackable({ sql, schema, kind, partitionOf, isOwned, owner }: Table): void {
  const refuse = (cause: string) => invalid(`${sql} cannot be tracked: ${cause}.`);
  if (kind !== "r" && kind !== "p") throw refuse(`it is ${KINDS[kind] ?? "not a table"}. Track the tables behind it`);
  if (/^(tidemark$|information_schema$|pg_)/.test(schema))
    throw refuse(`the schema ${schema} is not the application's`);
  if (partitionOf) throw refuse(`it is a partition. Track ${partitionOf}`);
  if (!isOwned) throw refuse(`this database role lacks the privileges of its owner. GRANT ${owner} TO this role`);
}

/** A table takes over the subject of a dropped one of its name. */
function earlierTracking(trackings: Tracking[], table: Table): Tracking | undefined {
  const own = trackings.find(({ tableOid }) => tableOid === table.oid);
  const namesake = trackings.find(({ subject, tableName }) => subject === subjectOf(table) || tableName === table.sql);
  if (own || !namesake?.tableOid) return own ?? namesake;
  throw invalid(`The subject ${namesake.subject} belongs to a table that was renamed. Untrack that subject first.`);
}

async function chooseVisibility(tx: Sql, subject: string, wanted: boolean, { includingHistory }: TrackOptions) {
  const [known] = await tx.query<{ public: boolean }>("SELECT public FROM tidemark.subject WHERE name = $1", [subject]);
  if (!wanted || !known || known.public || includingHistory) return wanted;
  throw invalid(
    `${subject} has been private, and making it public also serves all its past versions, deleted rows too. ` +
      "If that is right, add --including-history.",
  );
}

async function install(tx: Sql, declaration: Declaration, options: TrackOptions): Promise<Tracked> {
  const statements: string[] = [];
  const run = async (statement: string) => {
    statements.push(statement);
    await tx.query(statement);
  };
  const table = await findTable(tx, declaration.table);
  checkTrackable(table);
  await run(`LOCK TABLE ${table.sql} IN SHARE ROW EXCLUSIVE MODE`);
  const trackings = await readTrackings(tx);
  const earlier = earlierTracking(trackings, table);
  const id = earlier?.id ?? (trackings.at(-1)?.id ?? 0) + 1;
  const subject = earlier?.subject ?? subjectOf(table);
  const isPublic = await chooseVisibility(tx, subject, declaration.public ?? earlier?.isPublic ?? false, options);

  const choice = { table, declaration, earlier: earlier?.columns ?? [], columns: await readColumns(tx, table) };
  for (const role of missingDates(choice)) {
    await run(
      `ALTER TABLE ${table.sql} ADD ${role} timestamptz(3) NOT NULL DEFAULT date_trunc('milliseconds', now(), 'UTC')`,
    );
  }
  choice.columns = await readColumns(tx, table);
  const columns = chooseColumns(choice, await chooseKey(tx, choice));

  await run(`INSERT INTO tidemark.subject (name, public) VALUES (${literal(subject)}, ${isPublic})
ON CONFLICT (name) DO UPDATE SET public = excluded.public`);
  await run(`INSERT INTO tidemark.tracking (id, subject, table_name, columns, numbered_in, search_path)
VALUES (${id}, ${literal(subject)}, ${literal(table.sql)}, ${literal(JSON.stringify(columns))},
  tidemark.numbering(${literal(table.sql)}), current_setting('search_path') || ', pg_temp')
ON CONFLICT (id) DO UPDATE SET (table_name, columns, numbered_in, search_path) =
  (excluded.table_name, excluded.columns, excluded.numbered_in, excluded.search_path)`);
  for (const statement of await compileTriggers(tx, id, subject, table)) await run(statement);
  return { id, subject, table, isPublic, columns, statements, versions: 0 };
}

/** Starts tracking tables, or brings their tracking up to date. All of them or none. */
export async function track(db: Database, declarations: Declaration[], options: TrackOptions = {}) {
  async function trackAll(tx: Sql) {
    await beginChange(tx);
    await writeAs(tx, { cause: "tracking_started" });
    const all: Tracked[] = [];
    for (const declaration of declarations) all.push(await install(tx, declaration, options));
    for (const { table, columns } of all) await checkParents(tx, table, columns);
    for (const tracked of all) {
      const reconcile = `SELECT tidemark.reconcile(${tracked.id}) AS versions`;
      tracked.statements.push(reconcile);
      if (!options.dryRun) tracked.versions = (await onlyRow(tx.query<{ versions: number }>(reconcile))).versions;
    }
    return all;
  }
  const all = await db.transaction(trackAll, { dryRun: options.dryRun }).catch(explainRefusal);
  if (!options.dryRun) await publishPending(db);
  return all;
}
