import type { Database } from "../../db/database.ts";
import { schemaCheck } from "../../db/migrate.ts";
import { TidemarkError } from "../../errors.ts";
import type { ReadStateTracker } from "../../feed/state/tracker.ts";
import { PollingLoop } from "../../runtime/polling-loop.ts";

const CHECK_SCHEMA_EVERY_MS = 2_000;
/** Below the timeouts of most load balancers' probes. */
const ANSWER_WITHIN_MS = 2_000;

/** Whether a node can do its work. */
export class Health {
  isDraining = false;
  /** Resolves, with the reason, when a newer release has migrated the database. The node must then stop. */
  readonly superseded: Promise<TidemarkError>;
  readonly #db: Database;
  readonly #readStates: ReadStateTracker;
  readonly #publisher: PollingLoop;
  #schemaWatch: PollingLoop | undefined;
  #schemaProblem: string | undefined;

  constructor(db: Database, readStates: ReadStateTracker, publisher: PollingLoop) {
    this.#db = db;
    this.#readStates = readStates;
    this.#publisher = publisher;
    const isMigrated = schemaCheck(db.control);
    this.superseded = new Promise((resolve) => {
      const check = async () => {
        // It does not migrate by itself, because a restore may be under way.
        this.#schemaProblem = (await isMigrated()) ? undefined : "The database is not migrated. Restart this node.";
        return CHECK_SCHEMA_EVERY_MS;
      };
      this.#schemaWatch = new PollingLoop(check, (error) => {
        if (!(error instanceof TidemarkError) || error.code === "UNAVAILABLE") return;
        this.#schemaProblem = "Another release has migrated the database.";
        resolve(error);
      });
    });
  }

  /** Why the node is not ready, in words that anyone may read. */
  async problem(): Promise<string | undefined> {
    if (this.isDraining) return "This node is shutting down.";
    const problem = (await this.#databaseProblem()) ?? this.#schemaProblem;
    const failingMs = performance.now() - (this.#publisher.failingSince ?? Infinity);
    return problem ?? (failingMs > this.#db.settings.databaseTimeoutMs ? "This node cannot publish." : undefined);
  }

  async stop(): Promise<void> {
    await this.#schemaWatch?.stop();
  }

  #databaseProblem(): Promise<string | undefined> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ANSWER_WITHIN_MS, "The database does not answer.");
      this.#readStates
        .current()
        .then(
          () => resolve(undefined),
          () => resolve("The database is unavailable."),
        )
        .finally(() => clearTimeout(timer));
    });
  }
}
