import { resolve } from "node:path";
import type { Plugin } from "graphql-yoga";
import { z } from "zod";
import type { Authenticate } from "../access/authenticator.ts";
import { invalid } from "../errors.ts";
import type { Extend } from "../graphql/schema.ts";
import { type SourceOptions, sourceOptions } from "../ingest/schedule/options.ts";
import { LOG_LEVELS, parseOrigin, readSettings, type Settings } from "../settings.ts";
import { type Declaration, tableOptions } from "../tracking/declaration.ts";

/** The options of `createTidemark`, and the default export of tidemark.config.ts. */
export interface Config {
  authenticate?: Authenticate;
  extend?: Extend;
  /** Each one replaces what the environment says. */
  settings?: Partial<Settings>;
  /** Yoga's and Envelop's. As in Yoga, `object` admits one that is typed for a context of its own. */
  plugins?: (Plugin | object)[];
  /** The prefix of every path, such as `/catalogue`. */
  basePath?: string;
  /** What `tidemark track` tracks when it is given no table. */
  tables?: Record<string, Omit<Declaration, "table">>;
  /** What the node pulls on a schedule, by the id that the records are stored under. */
  sources?: Record<string, SourceOptions>;
}

/** Gives a config file its types. */
export const defineConfig = (config: Config): Config => config;

/** An object whose error for an unknown key lists the known ones. */
const only = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `Unknown option ${issue.keys.map((key) => JSON.stringify(key)).join(", ")}. The options are: ${Object.keys(shape).join(", ")}`
        : undefined,
  });

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const amount = z.number().nonnegative().exactOptional();
const timeout = z.int().min(1_000).max(3_600_000).exactOptional();

const settingsSchema = only({
  databaseUrl: text,
  directUrl: text,
  replicaUrl: text,
  databaseTimeoutMs: timeout,
  dataDir: z.string().min(1).exactOptional(),
  host: z.string().min(1).exactOptional(),
  port: z.int().min(0).max(65_535).exactOptional(),
  cacheBytes: z.int().nonnegative().exactOptional(),
  adminKey: text,
  anonymousPlan: text,
  jwtSecret: text,
  jwksUrl: text,
  jwtIssuer: text,
  jwtAudience: text,
  reauthenticateMs: timeout,
  allowedOrigins: texts,
  trustedProxies: texts,
  statementMs: timeout,
  webhookAllow: texts,
  metricsKey: text,
  logLevel: z.enum(LOG_LEVELS).exactOptional(),
  drainDelayMs: amount,
  closingSoonMs: amount,
  retentionMs: amount,
  publicUrl: text,
  smtpUrl: text,
  mailFrom: text,
  timeZone: z.string().exactOptional(),
} satisfies Record<keyof Settings, z.ZodType>);

const configSchema = only({
  authenticate: z.function().optional(),
  extend: z.function().optional(),
  settings: settingsSchema.optional(),
  plugins: z.array(z.unknown()).optional(),
  basePath: z
    .string()
    .regex(/^(?=\/)(\/[\w.~-]+)*\/?$/, "Expected a path such as /catalogue")
    .optional(),
  tables: z.record(z.string(), only(tableOptions)).optional(),
  sources: z.record(z.string(), only(sourceOptions)).optional(),
} satisfies Record<keyof Config, z.ZodType>);

/** `place` says where the config comes from. */
export function checkConfig(config: unknown, place: string): Config {
  const issue = configSchema.safeParse(config).error?.issues[0];
  if (!issue) return config as Config;
  throw invalid(`Cannot use ${place}. ${issue.path.length ? `${issue.path.join(".")}: ` : ""}${issue.message}.`);
}

export function settingsOf(config: Config): Settings {
  const settings = { ...readSettings(), ...config.settings };
  return { ...settings, dataDir: resolve(settings.dataDir), allowedOrigins: settings.allowedOrigins?.map(parseOrigin) };
}
