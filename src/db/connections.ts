import pg from "pg";
import { readInstant } from "../records/time.ts";
import { explainFailure } from "./failures.ts";
import type { Reader, Sql } from "./sql.ts";

export interface Endpoint {
  url: string;
  /** Awaited before each new connection. */
  ready?(): Promise<void>;
}

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, (text) => readInstant(text) ?? text);
types.setTypeParser(pg.types.builtins.INT8, Number);

// PgBouncer keeps these two for each client. Prisma's adapter misreads times in any other zone.
const SESSION = "SET TIME ZONE 'UTC'; SET datestyle = 'ISO';";
const OWN_SESSION = `${SESSION} SET jit = off; SET default_transaction_isolation = 'read committed';`;
// A kept plan outlives the table sizes it was made for, so it must never scan.
const LOOKUP_SESSION = `${OWN_SESSION} SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;
  SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_bitmapscan = off;`;

const clientConfig = ({ url }: Endpoint): pg.ClientConfig => ({
  connectionString: url,
  fallback_application_name: "tidemark",
  connectionTimeoutMillis: 30_000,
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
  };
}

/** A connection outside any pool. The caller ends it. */
export async function connect(endpoint: Endpoint): Promise<pg.Client> {
  const client = new (clientClass(endpoint))(clientConfig(endpoint));
  await client.connect();
  return client;
}

function createPool(endpoint: Endpoint, session: string): pg.Pool {
  const Client = clientClass(endpoint) as pg.PoolConfig["Client"];
  const onConnect = async (client: pg.ClientBase) => void (await client.query(session));
  return new pg.Pool({ ...clientConfig(endpoint), max: 10, idleTimeoutMillis: 60_000, Client, onConnect }).on(
    "error",
    ignore,
  );
}

async function rowsOf<Row>(on: pg.Pool | pg.ClientBase, query: pg.QueryConfig): Promise<Row[]> {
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
  readonly #statementNames = new Map<string, string>();

  /** `ownsSessions` is false behind a pooler and on the embedded database, where clients share a session. */
  constructor(endpoint: Endpoint, ownsSessions: boolean) {
    this.pool = createPool(endpoint, ownsSessions ? OWN_SESSION : SESSION);
    this.#lookups = ownsSessions ? createPool(endpoint, LOOKUP_SESSION) : undefined;
  }

  query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return rowsOf(this.pool, { text, values });
  }

  lookup<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    if (!this.#lookups) return this.query(text, values);
    const name = this.#statementNames.get(text) ?? `lookup_${this.#statementNames.size}`;
    this.#statementNames.set(text, name);
    return rowsOf(this.#lookups, { name, text, values });
  }

  /** Commits what `work` did, or with `dryRun` or on an error, none of it. */
  async transaction<Result>(
    work: (tx: Sql) => Promise<Result>,
    { dryRun = false, mode = "ISOLATION LEVEL READ COMMITTED" } = {},
  ): Promise<Result> {
    const client = await this.pool.connect().catch((error) => Promise.reject(explainFailure(error)));
    const tx: Sql = { query: (text, values) => rowsOf(client, { text, values }) };
    let broken = false;
    try {
      await tx.query(`BEGIN ${mode}; SET LOCAL jit = off`);
      const result = await work(tx);
      await tx.query(dryRun ? "ROLLBACK" : "COMMIT");
      return result;
    } catch (error) {
      await client.query("ROLLBACK").catch(() => {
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
