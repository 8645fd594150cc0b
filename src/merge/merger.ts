import pg from "pg";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { ImportReport } from "../ingest/listing.ts";
import { guardMassRemoval } from "../ingest/mass-removal.ts";
import { LIMIT_LOCK_WAITS } from "../tracking/tracking.ts";
import { STAGE, type Staged } from "./stage.ts";
import type { Target, TargetColumn } from "./target.ts";

export interface RemovalOptions {
  /** The source holds every row, so delete those that it lacks. */
  complete?: boolean;
  allowMassRemoval?: boolean;
}

const nameOf = ({ name }: TargetColumn) => pg.escapeIdentifier(name);

/** Writes the stage to its table, in a statement for each kind of change. */
export class Merger {
  readonly #tx: Sql;
  readonly #target: Target;
  readonly #staged: Staged;
  readonly #table: string;
  readonly #sameKey: string;

  constructor(tx: Sql, target: Target, staged: Staged) {
    this.#tx = tx;
    this.#target = target;
    this.#staged = staged;
    this.#table = `${target.table.sql} r`;
    this.#sameKey = target.key.map(({ held, staged }) => `${held} = ${staged}`).join(" AND ");
  }

  async run(options: RemovalOptions): Promise<ImportReport> {
    if (this.#staged.hasPaddedKeys) await this.#findPaddedKeys();
    await this.#refuseRepeats();
    await this.#lock();
    await this.#refuseAmbiguity();
    const removed = options.complete ? await this.#remove(options) : 0;
    const updated = await this.#update();
    const { created, restored } = await this.#insert();
    return { created, updated, unchanged: this.#staged.count - created - restored - updated, removed, restored };
  }

  /** Another writer could add the same natural key. Readers go on. */
  async #lock() {
    const { oid, sql } = this.#target.table;
    // Merges wait for each other here, however long, which holds up nobody else.
    await this.#tx.query("SELECT pg_advisory_xact_lock(hashtext('tidemark.merge'), $1::oid::int)", [oid]);
    await this.#tx.query(`${LIMIT_LOCK_WAITS}; LOCK TABLE ${sql} IN SHARE ROW EXCLUSIVE MODE`);
  }

  #counts<Name extends string>(text: string) {
    return onlyRow(this.#tx.query<Record<Name, number>>(text));
  }

  /** The columns that the source gives besides the natural key. */
  #given(wanted: (column: TargetColumn) => boolean) {
    return [...this.#staged.given.keys()].filter((column) => !this.#target.key.includes(column) && wanted(column));
  }

  #anyDiffers(columns: TargetColumn[]) {
    const differs = (column: TargetColumn) => `${this.#staged.given.get(column) ?? "true"} AND ${column.differs}`;
    return `(${columns.map(differs).join(" OR ") || "false"})`;
  }

  #valueOr(column: TargetColumn, otherwise: string) {
    const isGiven = this.#staged.given.get(column);
    return isGiven ? `CASE WHEN ${isGiven} THEN ${column.staged} ELSE ${otherwise} END` : column.staged;
  }

  /** Cells are trimmed. But where a row has a key with the very spaces that were written, that row is meant. */
  async #findPaddedKeys() {
    await this.#lock();
    const { key, columns } = this.#target;
    const matches = key.map((column) => {
      const { held, staged, textType } = column;
      const written = textType ? `coalesce(s.padded[${columns.indexOf(column) + 1}]::${textType}, ${staged})` : staged;
      return `${held} = ${written}`;
    });
    await this.#tx.query(
      `UPDATE ${STAGE} s SET ${key.map(({ number, held }) => `c${number} = ${held}`)}
       FROM ${this.#table} WHERE s.padded IS NOT NULL AND ${matches.join(" AND ")}`,
    );
  }

  async #refuseRepeats() {
    const key = this.#target.key.map(({ staged }) => staged).join(", ");
    const [repeat] = await this.#tx.query<{ key: string; lines: number[] }>(
      `SELECT concat_ws(', ', ${key}) AS key, to_json((array_agg(line))[:2]) AS lines
       FROM ${STAGE} s GROUP BY ${key} HAVING count(*) > 1 LIMIT 1`,
    );
    if (!repeat) return;
    const [first, second] = await this.#tx.query<{ place: string }>(
      `SELECT place FROM ${STAGE} WHERE line = ANY ($1) ORDER BY line`,
      [repeat.lines],
    );
    throw invalid(`${second?.place}: repeats the key (${repeat.key}) of ${first?.place}. Nothing was written.`);
  }

  async #refuseAmbiguity() {
    const inId = this.#given(({ isInId }) => isInId);
    const [row] = await this.#tx.query<{ place: string; count: number }>(
      `SELECT (SELECT place FROM ${STAGE} WHERE line = found.line), count FROM (
         SELECT s.line, count(*) FROM ${STAGE} s JOIN ${this.#table} ON ${this.#sameKey}
         GROUP BY s.line HAVING count(*) > 1 OR bool_or(${this.#anyDiffers(inId)}) LIMIT 1) found`,
    );
    if (!row) return;
    const cause =
      row.count > 1
        ? `its key matches ${row.count} rows of ${this.#target.table.sql}. Choose columns that identify one row`
        : `would change an id. Leave ${inId.map(({ name }) => name).join(", ")} out with --ignore-columns`;
    throw invalid(`${row.place}: ${cause}. Nothing was written.`);
  }

  async #remove({ allowMassRemoval }: RemovalOptions) {
    const absent = `${this.#table} WHERE NOT EXISTS (SELECT FROM ${STAGE} s WHERE ${this.#sameKey})`;
    const { lacking, held } = await this.#counts<"lacking" | "held">(
      `SELECT (SELECT count(*) FROM ${absent}) AS lacking, (SELECT count(*) FROM ${this.#table}) AS held`,
    );
    if (!allowMassRemoval) guardMassRemoval({ listed: this.#staged.count, lacking, held });
    if (lacking) await this.#tx.query(`DELETE FROM ${absent}`);
    return lacking;
  }

  /** A row that differs only in ignored columns is written, and counts as unchanged. */
  async #update() {
    const columns = this.#given(({ isInId }) => !isInId);
    if (!columns.length) return 0;
    const matching = `${STAGE} s WHERE ${this.#sameKey} AND`;
    const written = (column: TargetColumn) =>
      `${nameOf(column)} = CASE WHEN ${this.#anyDiffers([column])} THEN ${column.staged} ELSE ${column.held} END`;
    const { updated } = await this.#counts<"updated">(
      `WITH written AS (
         UPDATE ${this.#table} SET ${columns.map(written)}
         FROM ${matching} ${this.#anyDiffers(columns)})
       SELECT count(*) AS updated
       FROM ${this.#table}, ${matching} ${this.#anyDiffers(columns.filter(({ isIgnored }) => !isIgnored))}`,
    );
    return updated;
  }

  async #insert() {
    const columns = [...this.#staged.given.keys()];
    if (!columns.length) return { created: 0, restored: 0 };
    return this.#counts<"created" | "restored">(
      `WITH written AS (
         INSERT INTO ${this.#target.table.sql} AS r (${columns.map(nameOf)}) OVERRIDING SYSTEM VALUE
         SELECT ${columns.map((column) => this.#valueOr(column, column.defaultSql ?? "NULL"))} FROM ${STAGE} s
         WHERE NOT EXISTS (SELECT FROM ${this.#table} WHERE ${this.#sameKey}) ORDER BY s.line
         RETURNING ${this.#target.id} AS id)
       SELECT count(*) - count(known) AS created, count(known) AS restored FROM (
         SELECT born.record_id IS NOT NULL OR id IN (SELECT record_id FROM tidemark.waiting_note WHERE document IS NULL) OR NULL AS known
         FROM written LEFT JOIN tidemark.version born ON born.record_id = written.id AND born.version = 1) records`,
    );
  }
}
