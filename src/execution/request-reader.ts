import { setMaxListeners } from "node:events";
import type { Reader } from "../db/sql.ts";
import type { StatementLimits } from "../db/statement-time.ts";
import type { Claim, FairQueue } from "../runtime/fair-queue.ts";

const nothing = () => {};

/** Such an answer is a part of a large document, which must not stay in memory until the request ends. */
const hasLongText = (rows: unknown[]) =>
  rows.some((row) => Object.values(row as object).some((value) => typeof value === "string" && value.length > 10_000));

/**
 * The database as one request reads it. A statement that may take long waits for its caller's share of the
 * connections, and is cancelled when the caller hangs up.
 */
export class RequestReader implements Reader {
  readonly #db: Reader;
  readonly #queue: FairQueue;
  readonly #claim: Claim;
  readonly #runsOnce: boolean;
  #answers: Map<string, Promise<unknown[]>> | undefined;

  /** With `runsOnce`, equal statements share one answer. */
  constructor(db: Reader, queue: FairQueue, claim: Claim, { runsOnce }: { runsOnce: boolean }) {
    this.#runsOnce = runsOnce;
    this.#db = db;
    this.#queue = queue;
    this.#claim = claim;
  }

  query<Row>(text: string, values?: unknown[], limits?: StatementLimits): Promise<Row[]> {
    return this.#run("query", text, values, limits);
  }

  lookup<Row>(text: string, values?: unknown[], limits?: StatementLimits): Promise<Row[]> {
    return this.#run("lookup", text, values, limits);
  }

  shortLookup<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.#db.shortLookup(text, values);
  }

  #run<Row>(kind: "query" | "lookup", text: string, values?: unknown[], limits?: StatementLimits): Promise<Row[]> {
    const { signal } = this.#claim.cancellation;
    if (!this.#answers) setMaxListeners(0, signal);
    this.#answers ??= new Map();
    const answers = this.#answers;
    const key = text + JSON.stringify(values);
    const rows =
      answers.get(key) ??
      this.#queue.run(this.#claim, () => {
        signal.throwIfAborted();
        return this.#db[kind](text, values, { ...limits, signal });
      });
    if (this.#runsOnce && !answers.has(key)) {
      answers.set(key, rows);
      rows.then((found) => hasLongText(found) && answers.delete(key), nothing);
    }
    return rows as Promise<Row[]>;
  }
}
