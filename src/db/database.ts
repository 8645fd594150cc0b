import { PrismaPg } from "@prisma/adapter-pg";
import { invalid } from "../errors.ts";
import type { Settings } from "../settings.ts";
import { Connections, type Endpoint } from "./connections.ts";
import { openEmbedded } from "./embedded/embedded.ts";
import type { StandingQueries } from "./embedded/standing.ts";
import { PrismaClient } from "./generated/prisma/client.ts";
import { migrate } from "./migrate.ts";
import { probe } from "./probe.ts";
import type { Reader } from "./sql.ts";

type OpenEndpoint = Endpoint & { standing?: StandingQueries; close?(): Promise<void> };

/** On the embedded database, `standing` reads without waiting for an open transaction. */
export type StateReader = Reader & { standing?: StandingQueries };

const TIMEOUTS_PER_DEADLINE = { trivial: 1, batch: 3 };

export class Database extends Connections {
  readonly endpoint: OpenEndpoint;
  readonly settings: Settings;
  readonly prisma: PrismaClient;
  /** For the feed's state, the publisher and the clock, which must not queue behind callers' statements. */
  readonly background: Connections;
  /** Where LISTEN works. Behind a pooler it would hear nothing, and stay on in a session that others get. */
  readonly listenerEndpoint: Endpoint | undefined;

  constructor(endpoint: OpenEndpoint, ownsSessions: boolean, settings: Settings) {
    super(endpoint, ownsSessions);
    this.endpoint = endpoint;
    this.settings = settings;
    this.prisma = new PrismaClient({ adapter: new PrismaPg(this.pool) });
    this.background = new Connections({ ...endpoint, deadlineMs: this.deadlineFor("batch") }, ownsSessions);
    const direct = settings.directUrl ? { url: settings.directUrl } : undefined;
    this.listenerEndpoint = direct ?? (ownsSessions || this.isEmbedded ? endpoint : undefined);
  }

  /**
   * When to take a link for silent, by the kind of statement. Never on the embedded database, where every statement
   * waits for an import to end.
   */
  deadlineFor(kind: keyof typeof TIMEOUTS_PER_DEADLINE): number | undefined {
    return this.isEmbedded ? undefined : this.settings.databaseTimeoutMs * TIMEOUTS_PER_DEADLINE[kind];
  }

  /** For callers' reads, here or on a replica. The embedded database cannot cancel a statement. */
  readerOn(server: Connections): Reader {
    const { statementMs, databaseTimeoutMs } = this.settings;
    return this.isEmbedded ? server.within(undefined) : server.within(statementMs + databaseTimeoutMs, statementMs);
  }

  /** For trivial statements. */
  get control(): StateReader {
    return { ...this.background.within(this.deadlineFor("trivial")), standing: this.endpoint.standing };
  }

  override dropIdle(): void {
    super.dropIdle();
    this.background.dropIdle();
  }

  get isEmbedded(): boolean {
    return !this.settings.databaseUrl;
  }

  override async close(): Promise<void> {
    await this.prisma.$disconnect();
    await Promise.all([super.close(), this.background.close()]);
    await this.endpoint.close?.();
  }
}

/** Opens the database that the settings name, and migrates it when needed. */
export async function openDatabase(settings: Settings): Promise<Database> {
  const { databaseUrl, dataDir } = settings;
  if (!databaseUrl && (settings.replicaUrl || settings.directUrl)) {
    throw invalid("DATABASE_REPLICA_URL and DATABASE_DIRECT_URL need DATABASE_URL, which is not set.");
  }
  const endpoint: OpenEndpoint = databaseUrl ? { url: databaseUrl } : await openEmbedded(dataDir);
  const server = databaseUrl ? await probe(endpoint) : undefined;
  if (server?.isReplica) {
    throw invalid("DATABASE_URL names a replica. Set it to the primary, and DATABASE_REPLICA_URL to the replica.");
  }
  const db = new Database(endpoint, server?.ownsSessions ?? false, settings);
  try {
    await migrate(db);
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
