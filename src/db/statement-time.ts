import pg from "pg";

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
  ms: number | undefined,
  pool: pg.Pool,
  run: (client: pg.PoolClient) => Promise<Result>,
): Promise<Result> {
  const client = await pool.connect();
  // A cancel that comes late would hit the connection's next statement.
  let isReusable = true;
  const cancel = () => {
    isReusable = false;
    cancelStatementOf(client);
  };
  const timer = ms ? setTimeout(cancel, ms) : undefined;
  try {
    return await run(client);
  } catch (error) {
    isReusable = false;
    throw error;
  } finally {
    clearTimeout(timer);
    client.release(!isReusable);
  }
}
