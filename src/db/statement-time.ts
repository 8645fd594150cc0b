import pg from "pg";
import { explainFailure } from "./failures.ts";
import { hasTooManyPrepared, send } from "./prepared.ts";

export interface StatementLimits {
  /** With no answer in this time, the statement fails and loses its connection. */
  deadlineMs?: number;
  /** After this time, Postgres is asked to cancel it. Without it, nothing is ever cancelled. */
  statementMs?: number;
  /** Cancels it sooner. */
  signal?: AbortSignal;
}

/** Cancelling costs a connection, which is more than a short statement would. */
const ABORT_GRACE_MS = 50;

/** A link can go silent without closing. `pg` reads this option of a statement, and its types lack it. */
export const withDeadline = (query: pg.QueryConfig, deadlineMs: number | undefined): pg.QueryConfig =>
  Object.assign(query, { query_timeout: deadlineMs });

/** What `pg` has for a cancel request, and its types lack. */
interface Canceller extends pg.Connection {
  connect(portOrPath: number | string, host?: string): void;
  cancel(processId: number, secretKey: number): void;
}

function cancelStatementOf(client: pg.PoolClient): void {
  const { host, port, processID, secretKey } = client as unknown as pg.Client &
    Record<"processID" | "secretKey", number>;
  const link = new pg.Connection() as Canceller;
  // If this fails, the statement's deadline is still there.
  link.on("error", () => {}).once("connect", () => link.cancel(processID, secretKey));
  if (host.startsWith("/")) link.connect(`${host}/.s.PGSQL.${port}`);
  else link.connect(port, host);
  setTimeout(() => link.stream.destroy(), 5_000).unref();
}

/**
 * Has Postgres cancel a statement that runs too long. `statement_timeout` would need a session of its own or a
 * transaction around each read; a cancel request needs neither, and PgBouncer passes it on.
 */
export async function cancelAfter<Result>(
  { statementMs, signal }: StatementLimits,
  pool: pg.Pool,
  run: (client: pg.PoolClient) => Promise<Result>,
): Promise<Result> {
  const client = await pool.connect();
  // A cancel that comes late would hit the connection's next statement.
  let isReusable = true;
  let timer: NodeJS.Timeout | undefined;
  function cancelIn(ms: number) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      isReusable = false;
      cancelStatementOf(client);
      // Postgres ignores a cancel that arrives between the messages of a statement.
      cancelIn(1_000);
    }, ms);
  }
  const abort = () => cancelIn(ABORT_GRACE_MS);
  if (statementMs) {
    cancelIn(signal?.aborted ? ABORT_GRACE_MS : statementMs);
    signal?.addEventListener("abort", abort);
  }
  try {
    return await run(client);
  } catch (error) {
    isReusable = false;
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    client.release(!isReusable || hasTooManyPrepared(client));
  }
}

export const runStatement = (pool: pg.Pool, statement: pg.QueryConfig, limits: StatementLimits) =>
  cancelAfter(limits, pool, (client) => send(client, withDeadline(statement, limits.deadlineMs))).catch((error) =>
    Promise.reject(explainFailure(error)),
  );
