import pg from "pg";
import { readInstant } from "../records/time.ts";
import { explainFailure } from "./failures.ts";
import { pipelineOn } from "./pipeline.ts";
import { prepared } from "./prepared.ts";
import type { Reader, Sql } from "./sql.ts";
import { runStatement, type StatementLimits, withDeadline } from "./statement-time.ts";
import { withVerifiedTls } from "./tls.ts";

export interface Endpoint {
  url: string;
  /** Awaited before each new connection. */
  ready?(): Promise<void>;
  /** For statements that bring no deadline of their own, such as Prisma's. */
  deadlineMs?: number;
}

/** Sessions are in UTC, where Postgres's spelling is a few characters from ours. Every version has four times. */
function instantOf(text: string): string {
  if (text[10] !== " " || !text.endsWith("+00")) return readInstant(text) ?? text;
  return `${text.slice(0, 10)}T${text.slice(11, 19)}.${text.slice(20, -3).padEnd(3, "0").slice(0, 3)}Z`;
}

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, instantOf);
types.setTypeParser(pg.types.builtins.INT8, Number);

// PgBouncer keeps these two for each client. Prisma's adapter misreads times in any other zone.
const SESSION = "SET TIME ZONE 'UTC'; SET datestyle = 'ISO';";
// Ends a statement whose client has given up on it. Postgres on Windows refuses the setting.
const WATCH_CLIENT = `DO $$ BEGIN SET client_connection_check_interval = '2s';
  EXCEPTION WHEN invalid_parameter_value THEN END $$;`;
// A machine that vanishes in mid-transaction would otherwise keep its locks for two hours.
const KEEP_ALIVE = "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5;";
const OWN_SESSION = `${SESSION} SET jit = off; SET default_transaction_isolation = 'read committed';
  ${WATCH_CLIENT} ${KEEP_ALIVE}`;
// A kept plan outlives the table sizes it was made for, so it must never scan.
const LOOKUP_SESSION = `${OWN_SESSION} SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;
  SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_bitmapscan = off;`;

export const POOL_SIZE = 10;
const CONNECT_TIMEOUT_MS = 30_000;

const clientConfig = ({ url, deadlineMs }: Endpoint): pg.ClientConfig => ({
  connectionString: withVerifiedTls(url),
  query_timeout: deadlineMs,
  fallback_application_name: "tidemark",
  connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
  types,
});

/** A broken connection also fails its next query, which is where it is handled. */
const ignore = () => {};

function clientClass(endpoint: Endpoint) {
  return class extends pg.Client {
    override connect(): Promise<pg.Client>;
    override connect(callback: (error: Error) => void): void;
    override connect(callback?: (error: Error) => void): Promise<pg.Client> | undefined {
      this.on("error", ignore);
      const connected = Promise.resolve(endpoint.ready?.()).then(() => super.connect());
      if (!callback) return connected;
      connected.then(() => (callback as () => void)(), callback);
      return undefined;
    }

    override end(): Promise<void>;
    override end(callback: (error: Error) => void): void;
    override end(callback?: (error: Error) => void): Promise<void> | undefined {
      // A silent peer never closes its side.
      setTimeout(() => this.connection.stream.destroy(), 1_000).unref();
      return callback ? void super.end(callback) : super.end();
    }
  };
}

/** A connection outside any pool. The caller ends it. */
export async function connect(endpoint: Endpoint): Promise<pg.Client> {
  const client = new (clientClass(endpoint))(clientConfig(endpoint));
  await client.connect();
  return client;
}

function createPool(endpoint: Endpoint, session: string, pipeline = false): pg.Pool {
  const Client = clientClass(endpoint) as pg.PoolConfig["Client"];
  const onConnect = async (client: pg.ClientBase) =>
    void (await client.query(withDeadline({ text: session }, endpoint.ready ? undefined : CONNECT_TIMEOUT_MS)));
  return new pg.Pool({
    ...clientConfig(endpoint),
    pipeline,
    max: POOL_SIZE,
    idleTimeoutMillis: 60_000,
    Client,
    onConnect,
  }).on("error", ignore);
}

async function rowsOf<Row>(on: pg.ClientBase, query: pg.QueryConfig): Promise<Row[]> {
  try {
    return (await on.query(query)).rows;
  } catch (error) {
    throw explainFailure(error);
  }
}

/** The pools on one Postgres server. */
export class Connections implements Reader {
  readonly pool: pg.Pool;
  readonly #lookups: pg.Pool | undefined;

  /** `ownsSessions` is false behind a pooler and on the embedded database, where clients share a session. */
  constructor(endpoint: Endpoint, ownsSessions: boolean) {
    this.pool = createPool(endpoint, ownsSessions ? OWN_SESSION : SESSION);
    this.#lookups = ownsSessions ? createPool(endpoint, LOOKUP_SESSION, true) : undefined;
  }

  async query<Row>(text: string, values?: unknown[], limits: StatementLimits = {}): Promise<Row[]> {
    return (await runStatement(this.pool, { text, values }, limits)).rows;
  }

  async lookup<Row>(text: string, values?: unknown[], limits: StatementLimits = {}): Promise<Row[]> {
    if (!this.#lookups) return this.query(text, values, limits);
    return (await runStatement(this.#lookups, prepared(text, values), limits)).rows;
  }

  shortLookup<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.lookup(text, values);
  }

  /**
   * A reader whose statements fail, and lose their connection, when no answer comes in time. After `statementMs`,
   * Postgres is asked to cancel them.
   */
  within(deadlineMs: number | undefined, statementMs?: number): Reader {
    const limits = { deadlineMs, statementMs };
    const pipeline = this.#lookups && pipelineOn(this.#lookups, limits);
    const lookup: Reader["lookup"] = (text, values, own) => this.lookup(text, values, { ...limits, ...own });
    return {
      query: (text, values, own) => this.query(text, values, { ...limits, ...own }),
      lookup,
      shortLookup: pipeline ? (text, values) => pipeline.load(prepared(text, values)) as Promise<never> : lookup,
    };
  }

  /** When one link has gone silent, the idle ones probably have too. */
  dropIdle(): void {
    for (const pool of [this.pool, this.#lookups]) {
      for (let idle = pool?.idleCount ?? 0; idle > 0; idle--) pool?.connect((_error, _client, drop) => drop(true));
    }
  }

  /**
   * Commits what `work` did, or with `dryRun` or on an error, none of it. With `deadlineMs`, neither side waits
   * longer for the other, so a frozen process does not keep its locks.
   */
  async transaction<Result>(
    work: (tx: Sql) => Promise<Result>,
    { dryRun = false, mode = "ISOLATION LEVEL READ COMMITTED", deadlineMs = 0 } = {},
  ): Promise<Result> {
    const client = await this.pool.connect().catch((error) => Promise.reject(explainFailure(error)));
    const tx: Sql = { query: (text, values) => rowsOf(client, withDeadline({ text, values }, deadlineMs)) };
    const patience = deadlineMs
      ? `SET LOCAL idle_in_transaction_session_timeout = ${deadlineMs}; SET LOCAL tcp_user_timeout = ${deadlineMs}`
      : "";
    let broken = false;
    try {
      await tx.query(`BEGIN ${mode}; SET LOCAL jit = off; ${patience}`);
      const result = await work(tx);
      await tx.query(dryRun ? "ROLLBACK" : "COMMIT");
      return result;
    } catch (error) {
      await tx.query("ROLLBACK").catch(() => {
        broken = true;
      });
      throw error;
    } finally {
      client.release(broken);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.pool.end(), this.#lookups?.end()]);
  }
}
