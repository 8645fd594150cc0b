// Each step is one statement, by the database's clock, so a lease works behind a pooler and outlives no node.
import { randomUUID } from "node:crypto";
import type { Database } from "./database.ts";

const EXPIRY = "now() + $3::float8 * interval '1 millisecond'";

const TAKE = `INSERT INTO tidemark.lease SELECT $1, $2, ${EXPIRY}
  WHERE NOT EXISTS (SELECT FROM tidemark.lease WHERE name = $1 AND expires_at > now())
  ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
  WHERE lease.expires_at <= now() RETURNING 1`;

const RENEW = `UPDATE tidemark.lease SET expires_at = ${EXPIRY} WHERE name = $1 AND holder = $2 RETURNING 1`;

const RENEWALS_PER_TERM = 5;

/** A condition for the holder's writes, which must do nothing once another node has taken over. */
export const isHolderSql = (holder: string) => `EXISTS (SELECT FROM tidemark.lease WHERE holder = ${holder} FOR SHARE)`;

/** One node's exclusive right to a job. It renews itself until it is released or lost, and then is never held again. */
export class Lease {
  readonly holder = randomUUID();
  readonly #db: Database;
  readonly #name: string;
  readonly #termMs: number;
  readonly #lost = new AbortController();
  /** Counted from before the database was asked, so it ends here before it does there. */
  #heldUntil = Infinity;
  #renewing: NodeJS.Timeout | undefined;

  /** Undefined while another node has it. */
  static async take(db: Database, name: string): Promise<Lease | undefined> {
    const lease = new Lease(db, name);
    if (!(await lease.#extend(TAKE))) return undefined;
    // A renewal that fails is tried again, for as long as the term lasts.
    const renew = () => lease.isHeld && lease.#extend(RENEW).catch(() => {});
    lease.#renewing = setInterval(renew, lease.#termMs / RENEWALS_PER_TERM);
    return lease;
  }

  private constructor(db: Database, name: string) {
    this.#db = db;
    this.#name = name;
    this.#termMs = db.settings.databaseTimeoutMs * 1.5;
  }

  /** Aborts when the lease is found to be lost, or is released. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** Ask right before each act: a node that has stalled runs other code before the timer that aborts `signal`. */
  get isHeld(): boolean {
    if (performance.now() >= this.#heldUntil) this.#end();
    return !this.signal.aborted;
  }

  /** Lets another node take over at once. */
  async release(): Promise<void> {
    this.#end();
    await this.#db.control.query("DELETE FROM tidemark.lease WHERE holder = $1", [this.holder]);
  }

  async #extend(statement: string): Promise<boolean> {
    const askedAt = performance.now();
    const { length } = await this.#db.control.query(statement, [this.#name, this.holder, this.#termMs]);
    if (length) this.#heldUntil = askedAt + this.#termMs;
    else this.#end();
    return length > 0;
  }

  #end(): void {
    clearInterval(this.#renewing);
    this.#lost.abort();
  }
}
