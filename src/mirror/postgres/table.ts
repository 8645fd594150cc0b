import pg from "pg";
import { onlyRow, type Sql } from "../../db/sql.ts";
import { invalid } from "../../errors.ts";
import type { Origin } from "../state.ts";
import { type Column, idColumnOf, REST_COLUMN } from "./columns.ts";

const quoted = pg.escapeIdentifier;

/** Has a row for each copy in its schema. */
const STATE_TABLE = "tidemark_mirror";
/** By this the state table is told from someone else's of that name. */
const STATE_COMMENT = "The cursors of the tables that tidemark mirror keeps.";
const LONGEST_NAME_BYTES = 63;
const LOCK = "SELECT pg_advisory_xact_lock(hashtext('tidemark.mirror'), hashtext($1))";

export interface TableState {
  origin: Origin;
  columns: Column[];
  cursor: string | null;
  /** False until the first copy has ended. */
  isComplete: boolean;
}

/** The table of a copy, and its row in the state table. */
export class CopyTable {
  /** Quoted, and with its schema. */
  readonly sql: string;
  readonly stateSql: string;

  private constructor(sql: string, stateSql: string) {
    this.sql = sql;
    this.stateSql = stateSql;
  }

  /** Reads a name as SQL would. Without a schema, it is in the first of the search path. */
  static async named(tx: Sql, given: string): Promise<CopyTable> {
    const { parts, fallback } = await onlyRow(
      tx.query<{ parts: string[]; fallback: string | null }>(
        "SELECT parse_ident($1) AS parts, current_schema() AS fallback",
        [given],
      ),
    );
    const [name = "", schema = fallback, more] = parts.toReversed();
    if (!schema || more || name === STATE_TABLE || Buffer.byteLength(name) > LONGEST_NAME_BYTES) {
      throw invalid(`A copy cannot be named ${given}. Give --table NAME or SCHEMA.NAME.`);
    }
    const { sql, stateSql } = await onlyRow(
      tx.query<{ sql: string; stateSql: string }>(
        `SELECT format('%I.%I', $1::text, $2::text) AS sql, format('%I.%I', $1::text, $3::text) AS "stateSql"`,
        [schema, name, STATE_TABLE],
      ),
    );
    return new CopyTable(sql, stateSql);
  }

  /** Waits until no other mirror is writing this table, and keeps them out until the transaction ends. */
  async lock(tx: Sql): Promise<void> {
    await tx.query(LOCK, [this.sql]);
  }

  /** The state, with the typed columns that the table still has. Undefined if there is no table; refuses a foreign one. */
  async read(tx: Sql): Promise<(TableState & { intact: Column[] }) | undefined> {
    const present = await this.#presentColumns(tx);
    const hasStates = await this.#hasStateTable(tx);
    if (!present) return undefined;
    const [state] = hasStates
      ? await tx.query<TableState>(
          `SELECT origin, columns, cursor, synced_at IS NOT NULL AS "isComplete" FROM ${this.stateSql}
           WHERE copy = $1::regclass`,
          [this.sql],
        )
      : [];
    if (!state || !present.has(REST_COLUMN)) {
      throw invalid(`${this.sql} exists, and tidemark mirror did not make it. Name another table with --table.`);
    }
    return { ...state, intact: state.columns.filter(({ name, type }) => present.get(name) === type) };
  }

  async create(tx: Sql, origin: Origin, columns: Column[]): Promise<void> {
    if (!(await this.#hasStateTable(tx))) await this.#createStateTable(tx);
    // The number of a dropped table may be given to another.
    await tx.query(`DELETE FROM ${this.stateSql} WHERE copy IN (SELECT copy FROM ${this.stateSql}
      WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = copy) FOR UPDATE SKIP LOCKED)`);
    const typed = columns.map(({ name, type }) => `${quoted(name)} ${type}, `).join("");
    const id = `${idColumnOf(origin.subject)} text COLLATE "C" PRIMARY KEY`;
    await tx.query(`CREATE TABLE ${this.sql} (${id}, ${typed}${REST_COLUMN} jsonb)`);
    const key = columns
      .filter(({ keyPosition }) => keyPosition)
      .sort((a, b) => Number(a.keyPosition) - Number(b.keyPosition));
    if (key.length) await tx.query(`CREATE INDEX ON ${this.sql} (${key.map(({ name }) => quoted(name))})`);
    await tx.query(`INSERT INTO ${this.stateSql} (copy, origin, columns) VALUES ($1, $2, '[]')`, [this.sql, origin]);
  }

  /** Gives the table the wanted columns in the place of those that it was given before. Others are the user's. */
  async alter(tx: Sql, before: Column[], wanted: Column[]): Promise<void> {
    const present = (await this.#presentColumns(tx)) as Map<string, string>;
    const has = (columns: Column[], name: string) => columns.some((column) => column.name === name);
    const changes = before.flatMap(({ name }) => (has(wanted, name) ? [] : [`DROP IF EXISTS ${quoted(name)}`]));
    for (const { name, type } of wanted) {
      if (!present.has(name)) changes.push(`ADD ${quoted(name)} ${type}`);
      else if (!has(before, name)) {
        throw invalid(
          `The server now serves ${name}, and ${this.sql} has a column of your own by that name. Rename it.`,
        );
      } else if (present.get(name) !== type) changes.push(`ALTER ${quoted(name)} TYPE ${type} USING NULL`);
    }
    if (changes.length) await tx.query(`ALTER TABLE ${this.sql} ${changes.join(", ")}`);
  }

  async save(tx: Sql, { origin, columns, cursor }: TableState, endOfPass: boolean): Promise<void> {
    await tx.query(
      `UPDATE ${this.stateSql} SET (origin, columns, cursor) = ($2, $3, $4),
         synced_at = CASE WHEN $5 THEN now() ELSE synced_at END WHERE copy = $1::regclass`,
      [this.sql, origin, JSON.stringify(columns), cursor, endOfPass],
    );
  }

  /** Types by column name. Undefined if there is no such table. */
  async #presentColumns(tx: Sql): Promise<Map<string, string> | undefined> {
    const found = await tx.query<{ name: string; type: string }>(
      `SELECT attname AS name, regexp_replace(typname, '^_(.*)', '\\1[]') AS type
       FROM pg_class c LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
       LEFT JOIN pg_type t ON t.oid = atttypid WHERE c.oid = to_regclass($1)`,
      [this.sql],
    );
    return found.length ? new Map(found.map(({ name, type }) => [name, type])) : undefined;
  }

  async #hasStateTable(tx: Sql): Promise<boolean> {
    const [found] = await tx.query<{ comment: string | null }>(
      `SELECT obj_description(c.oid, 'pg_class') AS comment FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
       WHERE relname = $2 AND format('%I.%I', nspname, relname) = $1`,
      [this.stateSql, STATE_TABLE],
    );
    if (!found || found.comment === STATE_COMMENT) return !!found;
    throw invalid(`${this.stateSql} exists, and tidemark mirror did not make it. Name another schema with --table.`);
  }

  async #createStateTable(tx: Sql): Promise<void> {
    // Mirrors of several subjects are often started together.
    await tx.query(LOCK, [this.stateSql]);
    if (await this.#hasStateTable(tx)) return;
    await tx.query(`CREATE TABLE ${this.stateSql} (
        copy regclass PRIMARY KEY, origin jsonb NOT NULL, columns jsonb NOT NULL, cursor text, synced_at timestamptz);
      COMMENT ON TABLE ${this.stateSql} IS ${pg.escapeLiteral(STATE_COMMENT)}`);
  }
}
