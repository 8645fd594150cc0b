import pg from "pg";
import type { HeldRecord, MirrorStore } from "../../client/index.ts";
import { connect } from "../../db/connections.ts";
import { explainFailure, isOutage, sqlStateOf } from "../../db/failures.ts";
import type { Sql } from "../../db/sql.ts";
import { invalid, messageOf, TidemarkError } from "../../errors.ts";
import type { Json } from "../../records/document.ts";
import { checkSameSelection, checkSameServer, type Origin } from "../state.ts";
import { type Column, idColumnOf, REST_COLUMN } from "./columns.ts";
import { toRecord, toRow } from "./rows.ts";
import { CopyTable, type TableState } from "./table.ts";
import { SPELLING, spellingOf } from "./types.ts";

const quoted = pg.escapeIdentifier;
const ROWS_PER_FETCH = 1000;

// The application's readers queue up behind a change of columns that waits for its lock.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '10s'; SET LOCAL jit = off; ${SPELLING}`;

export interface PostgresStoreOptions {
  databaseUrl: string;
  /** By default, named as the subject's table is. */
  table?: string;
  origin: Origin;
  fetchColumns(): Promise<Column[]>;
}

/** A subject quotes a name that has a dot, a colon or a quote in it, as JSON does. */
function tableNameOf(subject: string): string {
  const name = /("(?:[^"\\]|\\.)*"|[^.]*)$/.exec(subject)?.[0] as string;
  return quoted(name.startsWith('"') ? JSON.parse(name) : name);
}

/** `UNAVAILABLE` where trying again may help. */
function explain(error: unknown): TidemarkError {
  const { detail } = error as { detail?: string };
  const cause = `${messageOf(error) || sqlStateOf(error)}${detail ? ` (${detail})` : ""}`;
  if (sqlStateOf(error) === "55P03") {
    return new TidemarkError("UNAVAILABLE", "Another tidemark mirror, or a long transaction, keeps the copy locked.");
  }
  return isOutage(explainFailure(error)) && sqlStateOf(error) !== "3D000"
    ? new TidemarkError("UNAVAILABLE", `Cannot reach the copy's database: ${cause}.`)
    : invalid(`The copy's database answered: ${cause}.`);
}

const layoutOf = (columns: Column[]) => JSON.stringify(columns.map(({ name, type }) => [name, type]).sort());

/**
 * A copy in a typed Postgres table. Rows and cursor change in one transaction: for each page of the first copy, so that
 * it can be resumed, and from then on for each pass, so that readers find the subject at one instant.
 */
export class PostgresStore implements MirrorStore {
  readonly #options: PostgresStoreOptions;
  readonly #subject: string;
  #client?: pg.Client;
  #isInTransaction = false;
  // `loadCursor` sets these three.
  #table!: CopyTable;
  #state!: TableState;
  /** The typed columns that can be read. Undefined while there is no table. */
  #readable?: Column[];
  /** A change of columns. It locks readers out, so it waits until the server has answered. */
  #reshape?: () => Promise<void>;

  constructor(options: PostgresStoreOptions) {
    this.#options = options;
    this.#subject = options.origin.subject;
  }

  /** The table's name, once `loadCursor` has answered. */
  get name(): string {
    return this.#table.sql;
  }

  /** How to have the next run copy everything again. */
  get repair(): string {
    const copy = `${pg.escapeLiteral(this.name)}::regclass`;
    return `To copy afresh, run: UPDATE ${this.#table.stateSql} SET cursor = NULL WHERE copy = ${copy};`;
  }

  /** Undefined if there is no table yet. Null if all must be copied again, as after a change of columns. */
  async loadCursor(): Promise<string | null | undefined> {
    const { origin, fetchColumns } = this.#options;
    const served = await fetchColumns();
    // A pass that failed has left its transaction open.
    if (this.#isInTransaction) await this.close();
    const found = await this.#begin();
    if (found) checkSameSelection(this.name, found.origin, origin);
    else if (!served.length) throw invalid(`${this.#subject} is no longer tracked, so its columns are not known.`);
    const table = this.#table;
    const columns = served.length || !found ? served : found.columns;
    this.#state = { origin, cursor: null, isComplete: false, ...found, columns };
    this.#readable = found?.intact;
    this.#reshape = undefined;
    if (found && [found.columns, found.intact].every((own) => layoutOf(own) === layoutOf(columns))) {
      this.#readable = columns;
      return found.cursor;
    }
    if (found) checkSameServer(this.name, found.origin.url, origin.url);
    this.#reshape = () =>
      found ? table.alter(this.#tx, found.columns, columns) : table.create(this.#tx, origin, columns);
    return found && null;
  }

  async upsert(records: HeldRecord[]): Promise<void> {
    await this.#prepareToWrite();
    const { columns } = this.#state;
    const id = idColumnOf(this.#subject);
    const written = [...columns, { name: REST_COLUMN, type: "jsonb" }];
    const names = written.map(({ name }) => quoted(name));
    await this.#tx.query(
      `INSERT INTO ${this.name} (${id}, ${names})
       SELECT * FROM jsonb_to_recordset($1) AS page (${id} text, ${written.map(({ name, type }) => `${quoted(name)} ${type}`)})
       ON CONFLICT (${id}) DO UPDATE SET ${names.map((name) => `${name} = excluded.${name}`)}`,
      [JSON.stringify(records.map((record) => toRow(this.#subject, columns, record)))],
    );
  }

  async delete(ids: string[]): Promise<void> {
    await this.#prepareToWrite();
    await this.#tx.query(`DELETE FROM ${this.name} WHERE ${idColumnOf(this.#subject)} = ANY ($1)`, [ids]);
  }

  /** Makes each document again from the table's own columns. */
  async *list(): AsyncGenerator<HeldRecord> {
    const columns = this.#readable;
    if (!columns) return;
    const isInPass = this.#isInTransaction;
    await this.#resume();
    const values = columns.map(({ name, type }) => spellingOf(type, `copy.${quoted(name)}`));
    const row = [`to_jsonb(${idColumnOf(this.#subject)})`, REST_COLUMN, ...values];
    await this.#tx.query(
      `DECLARE held NO SCROLL CURSOR FOR SELECT to_jsonb(ARRAY[${row}]) AS row FROM ${this.name} copy`,
    );
    for (let count = ROWS_PER_FETCH; count === ROWS_PER_FETCH; ) {
      const rows = await this.#tx.query<{ row: Json[] }>(`FETCH ${ROWS_PER_FETCH} FROM held`);
      for (const { row } of rows) yield toRecord(this.#subject, columns, row);
      count = rows.length;
    }
    await (isInPass ? this.#tx.query("CLOSE held") : this.#commit());
  }

  async saveCursor(cursor: string | null, endOfPass: boolean): Promise<void> {
    const { origin } = this.#options;
    const state = this.#state;
    // The cursor stays until the pass that follows replaces it.
    if (cursor === null) return checkSameServer(this.name, state.origin.url, origin.url);
    if (!endOfPass && state.isComplete) return;
    await this.#prepareToWrite();
    this.#state = { ...state, origin, cursor, isComplete: state.isComplete || endOfPass };
    await this.#table.save(this.#tx, this.#state, endOfPass);
    await this.#commit();
  }

  /** Gives up whatever was not committed. */
  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    this.#isInTransaction = false;
    await client?.end();
  }

  /** A statement that fails ends the connection, and with it the transaction. */
  readonly #tx: Sql = {
    query: async (text, values) => {
      try {
        this.#client ??= await connect({ url: this.#options.databaseUrl });
        return (await this.#client.query(text, values)).rows;
      } catch (error) {
        await this.close();
        throw explain(error);
      }
    },
  };

  async #begin() {
    await this.#tx.query(BEGIN);
    this.#isInTransaction = true;
    this.#table ??= await CopyTable.named(this.#tx, this.#options.table ?? tableNameOf(this.#subject));
    await this.#table.lock(this.#tx);
    return this.#table.read(this.#tx);
  }

  /** Begins the next transaction of a run, unless another run has come between. */
  async #resume(): Promise<void> {
    if (this.#isInTransaction || (await this.#begin())?.cursor === this.#state.cursor) return;
    throw invalid(
      `Another tidemark mirror is writing ${this.name}, or it was dropped. Let that finish, and run again.`,
    );
  }

  async #prepareToWrite(): Promise<void> {
    await this.#resume();
    await this.#reshape?.();
    this.#reshape = undefined;
    this.#readable = this.#state.columns;
  }

  async #commit(): Promise<void> {
    await this.#tx.query("COMMIT");
    this.#isInTransaction = false;
  }
}
