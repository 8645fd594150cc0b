import { resolve } from "node:path";
import { invalid } from "./errors.ts";
import { parseDuration } from "./records/time.ts";

export interface Settings {
  databaseUrl: string | undefined;
  /** Holds the embedded database, which is used when there is no `databaseUrl`. */
  dataDir: string;
  host: string;
  port: number;
  /** For versions and events together. */
  cacheBytes: number;
  adminKey: string | undefined;
  closingSoonMs: number;
  retentionMs: number;
}

export type Environment = Record<string, string | undefined>;

function parseCount(text: string, name: string, most: number): number {
  if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
  throw invalid(`${name} must be a number from 0 to ${most}; got ${JSON.stringify(text)}.`);
}

export function readSettings(env: Environment = process.env): Settings {
  return {
    databaseUrl: env.DATABASE_URL || undefined,
    dataDir: resolve(env.TIDEMARK_DATA_DIR || ".tidemark"),
    host: env.HOST || "127.0.0.1",
    port: parseCount(env.PORT || "4000", "PORT", 65_535),
    cacheBytes: parseCount(env.TIDEMARK_CACHE_MB || "256", "TIDEMARK_CACHE_MB", 65_536) * 2 ** 20,
    adminKey: env.TIDEMARK_ADMIN_KEY || undefined,
    closingSoonMs: parseDuration(env.TIDEMARK_CLOSING_SOON || "7d", "TIDEMARK_CLOSING_SOON"),
    retentionMs: parseDuration(env.TIDEMARK_RETENTION || "400d", "TIDEMARK_RETENTION"),
  };
}
