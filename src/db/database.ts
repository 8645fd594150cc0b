import { PrismaPg } from "@prisma/adapter-pg";
import type { Settings } from "../settings.ts";
import { Connections, type Endpoint } from "./connections.ts";
import { openEmbedded } from "./embedded/embedded.ts";
import { PrismaClient } from "./generated/prisma/client.ts";
import { migrate } from "./migrate.ts";
import { probe } from "./probe.ts";

type OpenEndpoint = Endpoint & { close?(): Promise<void> };

export class Database extends Connections {
  readonly endpoint: OpenEndpoint;
  readonly settings: Settings;
  readonly prisma: PrismaClient;

  constructor(endpoint: OpenEndpoint, ownsSessions: boolean, settings: Settings) {
    super(endpoint, ownsSessions);
    this.endpoint = endpoint;
    this.settings = settings;
    this.prisma = new PrismaClient({ adapter: new PrismaPg(this.pool) });
  }

  get isEmbedded(): boolean {
    return !this.settings.databaseUrl;
  }

  override async close(): Promise<void> {
    await this.prisma.$disconnect();
    await super.close();
    await this.endpoint.close?.();
  }
}

/** Opens the database that the settings name, and migrates it when needed. */
export async function openDatabase(settings: Settings): Promise<Database> {
  const { databaseUrl, dataDir } = settings;
  const endpoint: OpenEndpoint = databaseUrl ? { url: databaseUrl } : await openEmbedded(dataDir);
  const db = new Database(endpoint, databaseUrl ? (await probe(endpoint)).ownsSessions : false, settings);
  try {
    await migrate(db);
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
