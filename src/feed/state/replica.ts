import { setTimeout as sleep } from "node:timers/promises";
import { Connections } from "../../db/connections.ts";
import type { Database } from "../../db/database.ts";
import { sqlStateOf } from "../../db/failures.ts";
import { probe } from "../../db/probe.ts";
import { onlyRow, type Reader } from "../../db/sql.ts";
import type { StatementLimits } from "../../db/statement-time.ts";
import { invalid } from "../../errors.ts";
import { coalesce } from "../../runtime/coalesce.ts";
import { PollingLoop } from "../../runtime/polling-loop.ts";
import type { Position } from "../position.ts";
import { CONTINUES_SQL } from "./feed-state.ts";

// The insert position, because a commit with synchronous_commit off is visible before it is written.
const PRIMARY = `SELECT pg_current_snapshot()::text AS snapshot, (pg_current_wal_insert_lsn() - '0/0')::bigint AS lsn,
  head_seq AS seq, head_nonce AS nonce FROM tidemark.feed`;

const REPLICA = `SELECT coalesce(pg_last_wal_replay_lsn() - '0/0', 0)::bigint AS lsn,
  (SELECT ${CONTINUES_SQL} FROM tidemark.feed) AS continues`;

/** How long a read waits for the replica before it goes to the primary. */
const PATIENCE_MS = 100;
const RECHECK_MS = 250;

/** A statement that ran out of time would fare no better on the primary. */
const RAN_TOO_LONG = "57014";

/**
 * Runs each statement on the replica, once that has replayed all that the primary had committed when the statement
 * was made, and otherwise on the primary. So no reader or cache can tell which of the two answered.
 */
export class ReplicaReader implements Reader {
  /** How many statements each has answered. */
  readonly answered = { replica: 0, primary: 0 };
  /** False while reads go straight to the primary. */
  isInUse = false;
  readonly #db: Database;
  readonly #url: string;
  readonly #onError: (error: unknown) => void;
  readonly #recheck: PollingLoop;
  readonly #fromPrimary: Reader;
  #replica: Connections | undefined;
  #fromReplica: Reader | undefined;
  #target = { snapshot: "", lsn: 0 };
  #replayed = 0;

  constructor(db: Database, url: string, onError: (error: unknown) => void) {
    this.#db = db;
    this.#fromPrimary = db.readerOn(db);
    this.#url = url;
    this.#onError = onError;
    this.#recheck = new PollingLoop(() => this.#resume().then(() => RECHECK_MS), onError);
  }

  query<Row>(text: string, values?: unknown[], limits?: StatementLimits): Promise<Row[]> {
    return this.#route((on) => on.query(text, values, limits));
  }

  lookup<Row>(text: string, values?: unknown[], limits?: StatementLimits): Promise<Row[]> {
    // A replica would not hold still for a statement that needs more time than others.
    if (limits?.statementMs) return this.#fromPrimary.lookup(text, values, limits);
    return this.#route((on) => on.lookup(text, values, limits));
  }

  shortLookup<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.#route((on) => on.shortLookup(text, values));
  }

  async close(): Promise<void> {
    await this.#recheck.stop();
    await this.#replica?.close();
  }

  async #route<Rows>(run: (on: Reader) => Promise<Rows>): Promise<Rows> {
    try {
      if (this.isInUse && (await this.#catchesUp())) {
        const rows = await run(this.#fromReplica as Reader);
        this.answered.replica++;
        return rows;
      }
    } catch (error) {
      if (sqlStateOf(error) === RAN_TOO_LONG) throw error;
      this.isInUse = false;
      this.#onError(error);
    }
    this.answered.primary++;
    return run(this.#fromPrimary);
  }

  async #resume(): Promise<void> {
    if (this.isInUse) return;
    if (!this.#replica) {
      const { ownsSessions, isReplica } = await probe({ url: this.#url });
      if (!isReplica) throw invalid("DATABASE_REPLICA_URL names a server that is no replica.");
      this.#replica = new Connections({ url: this.#url }, ownsSessions);
      this.#fromReplica = this.#db.readerOn(this.#replica);
    }
    await this.#askReplica({ seq: 0, nonce: "" }).catch((error) => {
      this.#replica?.dropIdle();
      throw error;
    });
    await this.#catchesUp();
  }

  readonly #catchesUp = coalesce(async () => {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    const gaveUp = new Promise<false>((resolve) => patience.signal.addEventListener("abort", () => resolve(false)));
    this.isInUse = await Promise.race([this.#awaitReplay(patience.signal), gaveUp]).finally(() => clearTimeout(timer));
    return this.isInUse;
  });

  async #awaitReplay(signal: AbortSignal): Promise<boolean> {
    const replayedBefore = this.#replayed;
    const primary = await onlyRow(this.#db.control.lookup<Position & { snapshot: string; lsn: number }>(PRIMARY));
    // While no transaction ends, more log holds nothing visible, and may not be sent for seconds.
    if (primary.snapshot !== this.#target.snapshot) this.#target = primary;
    const { lsn } = this.#target;
    for (let pauseMs = 1; !signal.aborted; pauseMs *= 1.5) {
      const replica = await this.#askReplica(primary);
      if (replica.lsn >= lsn) {
        if (replica.continues && replayedBefore <= primary.lsn) return true;
        throw invalid("DATABASE_REPLICA_URL names a replica of another database, or of this one before a restore.");
      }
      await sleep(pauseMs);
    }
    return false;
  }

  async #askReplica({ seq, nonce }: Position) {
    const replica = (this.#replica as Connections).within(this.#db.deadlineFor("trivial"));
    const answer = await onlyRow(replica.lookup<{ lsn: number; continues: boolean | null }>(REPLICA, [seq, nonce]));
    this.#replayed = answer.lsn;
    return answer;
  }
}
