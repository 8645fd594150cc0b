import type { Plan } from "../db/generated/prisma/client.ts";
import { TidemarkError } from "../errors.ts";

export const FEATURES = ["search", "change_feed", "history", "as_of"] as const;
export type Feature = (typeof FEATURES)[number];

/** What a plan allows. A limit that is null does not apply. */
export interface Rights extends Omit<Plan, "name" | "features" | "quota"> {
  plan: string;
  features: readonly Feature[];
  quota: number | null;
  isAdmin: boolean;
}

export interface Caller extends Rights {
  /** Whose rate, quota and sockets these are: `user:<id>`, `key:<id>`, `address:<address>`, `admin` or `local`. */
  account: string;
  /** The user that `authenticate` or a token's `sub` names. Null for keys and anonymous callers. */
  id: string | null;
  /** From `authenticate`, or all of a token's. Empty for keys and anonymous callers. */
  claims: Readonly<Record<string, unknown>>;
}

/** The part of a caller who is none of the application's users. */
export const NO_USER = { id: null, claims: Object.freeze({}) };

export const unauthenticated = (message: string) => new TidemarkError("UNAUTHENTICATED", message);

export const rightsOf = ({ name, features, quota, ...limits }: Plan): Rights => ({
  ...limits,
  plan: name,
  features: FEATURES.filter((feature) => features.includes(feature)),
  quota: quota === null ? null : Number(quota),
  isAdmin: false,
});

const UNLIMITED = {
  ...NO_USER,
  features: FEATURES,
  requestsPerMinute: null,
  quota: null,
  quotaSeconds: null,
  sockets: null,
  savedSearches: null,
  webhooks: null,
};
export const ADMIN: Caller = { ...UNLIMITED, plan: "admin", account: "admin", isAdmin: true };
export const LOCAL: Caller = { ...UNLIMITED, plan: "local", account: "local", isAdmin: false };

const MOST_CONNECTIONS = 8;
const RATE_PER_CONNECTION = 2_000;

/** How many of a node's connections to the database a caller may keep busy. It grows with the plan's rate. */
export const connectionsOf = ({ requestsPerMinute }: Caller) =>
  Math.min(MOST_CONNECTIONS, Math.ceil((requestsPerMinute ?? Infinity) / RATE_PER_CONNECTION));

/** Refuses `what` to a caller who lacks the feature. */
export function requireFeature(caller: Caller, feature: Feature | "admin", what: string): void {
  if (feature === "admin" ? caller.isAdmin : caller.features.includes(feature)) return;
  const message =
    feature === "admin"
      ? `${what} needs an admin key. Make one with \`tidemark keys create --admin\`, or set TIDEMARK_ADMIN_KEY on ` +
        "the server, and send it as `Authorization: Bearer <key>`."
      : `${what} needs the feature ${feature}, which the plan ${caller.plan} lacks. Use a key whose plan has it.`;
  throw new TidemarkError("FORBIDDEN", message, { feature });
}
