import pg from "pg";
import type { Database } from "../db/database.ts";
import { isDatabaseUnfit, sqlStateOf } from "../db/failures.ts";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { takeInInbox } from "../history/inbox.ts";
import { writeAs } from "../history/writer.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { explainRefusal, LIMIT_LOCK_WAITS } from "../tracking/tracking.ts";
import { checkRecords, lockRecords, writeRecords } from "./catalogue.ts";
import { checkReferences, checkRows, describeLimits } from "./check-rows.ts";
import {
  loadDocuments,
  lockSubjects,
  planRecord,
  planTransaction,
  type RevertedRecord,
  readSubjects,
  type StepCounts,
  summariseSteps,
  throwProblems,
} from "./steps.ts";
import { type RowTable, readRowTable } from "./table.ts";
import { advanceSequences, writeRows } from "./write-rows.ts";

export interface RevertOptions {
  dryRun?: boolean;
  /** Write what history has of a tracked row even if that is not all, with defaults for the rest. */
  allowLoss?: boolean;
}

export interface RevertReport extends StepCounts {
  /** The revert's own. Null if it wrote nothing. */
  transaction: string | null;
  /** The first of those that it changed. */
  records: RevertedRecord[];
  /** What is not as it was. */
  notes: string[];
}

// Values are read and written as documents spell them. Row security would hide rows that a cascade still reaches, so
// it raises an error instead.
const SETTINGS = `${LIMIT_LOCK_WAITS}; SET LOCAL extra_float_digits = 1; SET LOCAL lc_monetary = 'C';
  SET LOCAL row_security = off; SET CONSTRAINTS ALL DEFERRED`;

async function applySteps(tx: Sql, closingSoonMs: number, options: RevertOptions): Promise<RevertReport> {
  const subjects = await readSubjects(tx);
  const catalogues = subjects.filter(isCatalogueSubject).map((name) => catalogueSubjects[name]);
  for (const subject of catalogues) await lockRecords(tx, subject);
  // After those locks, as an erasure takes them.
  await lockSubjects(tx, subjects);
  const tables: RowTable[] = [];
  for (const name of subjects) if (!isCatalogueSubject(name)) tables.push(await readRowTable(tx, name));

  await loadDocuments(tx);
  for (const subject of catalogues) await checkRecords(tx, subject);
  for (const table of tables) await checkRows(tx, table, options.allowLoss ?? false);
  await checkReferences(tx, tables);
  await throwProblems(tx);
  const summary = await summariseSteps(tx);
  const notes: string[] = [];
  for (const table of tables) notes.push(...(await describeLimits(tx, table)));

  await writeAs(tx, { cause: "revert" });
  for (const subject of catalogues) await writeRecords(tx, subject, closingSoonMs);
  notes.push(...(await writeRows(tx, tables)));
  await throwProblems(tx);
  // A dry run never reaches the commit, where deferred constraints are checked.
  await tx.query("SET CONSTRAINTS ALL IMMEDIATE");
  if (options.dryRun || !summary.records.length) return { ...summary, notes, transaction: null };
  for (const table of tables) await advanceSequences(tx, table);
  const { id } = await onlyRow(tx.query<{ id: string }>("SELECT tidemark.transaction_id() AS id"));
  return { ...summary, notes, transaction: id };
}

/** The detail of any other error quotes the whole row, hidden columns included. */
const NAMES_A_KEY = ["23503", "23505", "23P01"];

function explainRejection(error: unknown): never {
  const state = sqlStateOf(error);
  if (!(error instanceof pg.DatabaseError) || isDatabaseUnfit(error) || state === "42501") explainRefusal(error);
  const detail = NAMES_A_KEY.includes(state) && error.detail ? ` ${error.detail}` : "";
  throw invalid(`Nothing was reverted. The database refuses it: ${error.message}.${detail}`);
}

async function revert(db: Database, plan: (tx: Sql) => Promise<void>, options: RevertOptions): Promise<RevertReport> {
  await takeInInbox(db);
  async function write(tx: Sql) {
    await tx.query(SETTINGS);
    await plan(tx);
    return applySteps(tx, db.settings.closingSoonMs, options);
  }
  const report = await db.transaction(write, { dryRun: options.dryRun }).catch(explainRejection);
  if (report.transaction) await publishPending(db);
  return report;
}

/** Returns all that a transaction wrote to how it was before, as new versions, or refuses and writes nothing. */
export const revertTransaction = (db: Database, id: string, options: RevertOptions = {}) =>
  revert(db, (tx) => planTransaction(tx, id), options);

/** Returns a record to how it was at one of its versions, whatever has happened to it since. */
export const revertRecord = (db: Database, id: string, to: number, options: RevertOptions = {}) =>
  revert(db, (tx) => planRecord(tx, id, to), options);
