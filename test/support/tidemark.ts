import { pino } from "pino";
import { onTestFinished } from "vitest";
import { connect } from "../../src/db/connections.ts";
import { openDatabase } from "../../src/db/database.ts";
import { publishPending } from "../../src/feed/publish/publish.ts";
import { createSchema } from "../../src/graphql/schema.ts";
import { type ImportOptions, importListing } from "../../src/ingest/import.ts";
import type { Config } from "../../src/server/config.ts";
import { startServer } from "../../src/server/server.ts";
import { readSettings } from "../../src/settings.ts";
import { ADMIN_KEY, apiAt } from "./api.ts";
import { runCli } from "./cli.ts";
import { openTestDatabase } from "./database.ts";

export { ADMIN_KEY, apiAt, eventually } from "./api.ts";

export interface TidemarkOptions extends Pick<Config, "authenticate" | "extend" | "plugins" | "sources" | "tables"> {
  /** More settings. With DATABASE_URL or TIDEMARK_DATA_DIR, that database is used, and left in place. */
  env?: Record<string, string>;
  /** Off by default, so that a test decides when time passes. */
  clock?: boolean;
}

/** Building it takes as long as many tests do. */
const plainSchema = createSchema();

/** A server in this process, on a free port and a database of its own. The caller closes it. */
export async function openTidemark({ env: more = {}, clock = false, ...options }: TidemarkOptions = {}) {
  const settings = { PORT: "0", TIDEMARK_ADMIN_KEY: ADMIN_KEY, ...more };
  const own = more.DATABASE_URL || more.TIDEMARK_DATA_DIR ? undefined : await openTestDatabase(settings);
  const env = { ...own?.env, ...settings };
  const db = own?.db ?? (await openDatabase(readSettings(env)));
  const server = await startServer(db, pino({ level: process.env.LOG_LEVEL || "error" }), {
    clock,
    schema: options.extend || options.plugins ? undefined : plainSchema,
    ...options,
  });
  const sessions: { end(): Promise<void> }[] = [];
  return {
    ...apiAt(server.url),
    admin: apiAt(server.url, ADMIN_KEY),
    url: server.url,
    env,
    db,
    server,
    /** Imports documents, into source `test` unless the options name another. */
    import: (documents: unknown[], options: Partial<ImportOptions> = {}) =>
      importListing(
        db,
        { entries: [documents.map((document, index) => ({ document, place: `record ${index + 1}` }))] },
        { source: "test", ...options },
      ),
    /** Runs SQL as any writer would, and waits until its events are published. */
    async sql(text: string, values?: unknown[]): Promise<any[]> {
      const rows = await db.query(text, values);
      await publishPending(db);
      return rows;
    },
    /** A connection of its own, for transactions that stay open. */
    async session() {
      const client = await connect(db.endpoint);
      sessions.push(client);
      return client;
    },
    /** Has the server take in a change of the tracked tables now, which it otherwise does within a second. */
    async reload() {
      await server.node.readStates.current();
      await server.node.executor.schemas.refresh();
    },
    cli: (...args: string[]) => runCli(args, env),
    async close() {
      await Promise.all(sessions.map((session) => session.end()));
      await server.close();
      await (own ?? db).close();
    },
  };
}

export type Tidemark = Awaited<ReturnType<typeof openTidemark>>;

/** As `openTidemark`, closed when the current test ends. */
export async function startTidemark(options?: TidemarkOptions): Promise<Tidemark> {
  const tidemark = await openTidemark(options);
  onTestFinished(tidemark.close);
  return tidemark;
}

/** An invented document. */
export const call = (id: string, fields: object = {}) => ({ id, titles: { en: `Call ${id}` }, ...fields });
