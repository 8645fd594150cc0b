import { resolve } from "node:path";
import { getHeapStatistics } from "node:v8";
import { invalid } from "./errors.ts";
import { parseDuration } from "./records/time.ts";

export interface Settings {
  databaseUrl: string | undefined;
  /** For the listener, when `databaseUrl` is a pooler's. */
  directUrl: string | undefined;
  replicaUrl: string | undefined;
  /** How long a node waits for the answer to a trivial statement. Its other deadlines build on this. */
  databaseTimeoutMs: number;
  /** Holds the embedded database, which is used when there is no `databaseUrl`. */
  dataDir: string;
  host: string;
  port: number;
  /** For versions and events together. */
  cacheBytes: number;
  adminKey: string | undefined;
  /** A plan's name, or `none`. Undefined leaves it to where a request comes from. */
  anonymousPlan: string | undefined;
  /** Verifies tokens, as `jwksUrl` does for those that are signed with a private key. */
  jwtSecret: string | undefined;
  jwksUrl: string | undefined;
  jwtIssuer: string | undefined;
  jwtAudience: string | undefined;
  /** How long an open connection goes by the last answer of `authenticate`. */
  reauthenticateMs: number;
  allowedOrigins: string[] | undefined;
  trustedProxies: string[] | undefined;
  /** For each statement that a read runs. */
  statementMs: number;
  /** The private addresses and ranges that webhooks may call. */
  webhookAllow: string[] | undefined;
  metricsKey: string | undefined;
  logLevel: string;
  /** How long a node that is told to stop keeps serving while /readyz turns its load balancer away. */
  drainDelayMs: number;
  closingSoonMs: number;
  retentionMs: number;
  /** Where people reach Tidemark, with any prefix. Links in mails and the addresses of feeds start with it. */
  publicUrl: string | undefined;
  smtpUrl: string | undefined;
  mailFrom: string | undefined;
  /** Of the times in a mail, feed or calendar that names no zone of its own. */
  timeZone: string;
}

export type Environment = Record<string, string | undefined>;

function parseCount(text: string, name: string, most: number): number {
  if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
  throw invalid(`${name} must be a number from 0 to ${most}; got ${JSON.stringify(text)}.`);
}

function parseTimeout(text: string, name: string): number {
  const ms = parseDuration(text, name);
  if (ms >= 1_000 && ms <= 3_600_000) return ms;
  throw invalid(`${name} must be from 1s to 1h; got ${JSON.stringify(text)}.`);
}

export const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"];

function parseLogLevel(text: string): string {
  if (LOG_LEVELS.includes(text.toLowerCase())) return text.toLowerCase();
  throw invalid(`LOG_LEVEL must be one of ${LOG_LEVELS.join(", ")}; got ${JSON.stringify(text)}.`);
}

const listOf = (text: string | undefined) => (text?.trim() ? text.split(/[,\s]+/).filter(Boolean) : undefined);

export function parseOrigin(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (text === "*") return text;
  if (url?.host && !url.host.includes("*") && url.pathname.length <= 1) return `${url.protocol}//${url.host}`;
  throw invalid(
    `TIDEMARK_ALLOWED_ORIGINS takes origins such as https://example.org, or *; got ${JSON.stringify(text)}.`,
  );
}

/** Node sizes its heap by the machine or container, and needs most of it free to collect garbage cheaply. */
const defaultCacheMb = () => Math.min(512, Math.floor(getHeapStatistics().heap_size_limit / 2 ** 20 / 4));

export function readSettings(env: Environment = process.env): Settings {
  return {
    databaseUrl: env.DATABASE_URL || undefined,
    directUrl: env.DATABASE_DIRECT_URL || undefined,
    replicaUrl: env.DATABASE_REPLICA_URL || undefined,
    databaseTimeoutMs: parseTimeout(env.TIDEMARK_DATABASE_TIMEOUT || "10s", "TIDEMARK_DATABASE_TIMEOUT"),
    dataDir: resolve(env.TIDEMARK_DATA_DIR || ".tidemark"),
    host: env.HOST || "127.0.0.1",
    port: parseCount(env.PORT || "4000", "PORT", 65_535),
    cacheBytes: parseCount(env.TIDEMARK_CACHE_MB || String(defaultCacheMb()), "TIDEMARK_CACHE_MB", 65_536) * 2 ** 20,
    adminKey: env.TIDEMARK_ADMIN_KEY || undefined,
    anonymousPlan: env.TIDEMARK_ANONYMOUS_PLAN?.trim() || undefined,
    jwtSecret: env.TIDEMARK_JWT_SECRET || undefined,
    jwksUrl: env.TIDEMARK_JWKS_URL || undefined,
    jwtIssuer: env.TIDEMARK_JWT_ISSUER || undefined,
    jwtAudience: env.TIDEMARK_JWT_AUDIENCE || undefined,
    reauthenticateMs: parseTimeout(env.TIDEMARK_REAUTHENTICATE || "10s", "TIDEMARK_REAUTHENTICATE"),
    allowedOrigins: listOf(env.TIDEMARK_ALLOWED_ORIGINS)?.map(parseOrigin),
    trustedProxies: listOf(env.TIDEMARK_TRUSTED_PROXY),
    statementMs: parseTimeout(env.TIDEMARK_STATEMENT_TIMEOUT || "30s", "TIDEMARK_STATEMENT_TIMEOUT"),
    webhookAllow: listOf(env.TIDEMARK_WEBHOOK_ALLOW),
    metricsKey: env.TIDEMARK_METRICS_KEY || undefined,
    logLevel: parseLogLevel(env.LOG_LEVEL || "info"),
    drainDelayMs: parseDuration(env.TIDEMARK_DRAIN_DELAY || "0", "TIDEMARK_DRAIN_DELAY"),
    closingSoonMs: parseDuration(env.TIDEMARK_CLOSING_SOON || "7d", "TIDEMARK_CLOSING_SOON"),
    retentionMs: parseDuration(env.TIDEMARK_RETENTION || "400d", "TIDEMARK_RETENTION"),
    publicUrl: env.TIDEMARK_PUBLIC_URL?.trim() || undefined,
    smtpUrl: env.TIDEMARK_SMTP_URL?.trim() || undefined,
    mailFrom: env.TIDEMARK_MAIL_FROM?.trim() || undefined,
    timeZone: env.TIDEMARK_TIME_ZONE?.trim() || "UTC",
  };
}
