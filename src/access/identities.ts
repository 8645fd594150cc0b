import { PrismaPg } from "@prisma/adapter-pg";
import type { Database } from "../db/database.ts";
import { type ApiKey, PrismaClient } from "../db/generated/prisma/client.ts";
import type { Authenticator, AuthRequest } from "./authenticator.ts";
import { ADMIN, type Caller, LOCAL, NO_USER, type Rights, rightsOf, unauthenticated } from "./caller.ts";
import { hashKey, stateOf } from "./keys.ts";
import { isPlanName } from "./plans.ts";
import { standingAccess } from "./standing-access.ts";
import { ForgedToken, isToken, type Tokens } from "./tokens.ts";
import { ttlLoader } from "./ttl-loader.ts";
import type { User } from "./user.ts";
import type { WrongKeys } from "./wrong-keys.ts";

/** What a request shows of who sent it. */
export interface Credentials {
  /** Or a token. */
  key: string | undefined;
  address: string;
  /** A direct caller of a server on loopback. */
  isLocal: boolean;
  /** What `authenticate` may see. */
  readRequest(): AuthRequest;
}

type Grant = Pick<ApiKey, "revokedAt" | "expiresAt"> & { caller: Caller };

interface Parts {
  wrongKeys: WrongKeys;
  tokens: Tokens | undefined;
  authenticator: Authenticator | undefined;
  /** Hears of each user who is identified. */
  onUser?(caller: Caller): void;
}

/** Says who a caller is, and what their plan allows. */
export class Identities {
  readonly #anonymousPlan: string | undefined;
  readonly #wrongKeys: WrongKeys;
  readonly #tokens: Tokens | undefined;
  readonly #authenticator: Authenticator | undefined;
  readonly #onUser: Parts["onUser"];
  readonly #adminHash: string | undefined;
  readonly #grants: (hash: string) => Promise<Grant | undefined>;
  readonly #plans: (name: string) => Promise<Rights | undefined>;

  constructor(db: Database, { wrongKeys, tokens, authenticator, onUser }: Parts) {
    this.#onUser = onUser;
    this.#tokens = tokens;
    this.#authenticator = authenticator;
    this.#wrongKeys = wrongKeys;
    const { settings } = db;
    const deadlineMs = db.deadlineFor("trivial");
    // Every request waits for these reads, so they must not queue behind slow searches.
    const prisma = new PrismaClient({ adapter: new PrismaPg(db.background.pool) });
    const standing = standingAccess(db.endpoint.standing);
    this.#anonymousPlan = settings.anonymousPlan;
    this.#adminHash = settings.adminKey && hashKey(settings.adminKey);
    this.#plans = ttlLoader(deadlineMs, async (names) => {
      const plans = (await standing.plans(names)) ?? (await prisma.plan.findMany({ where: { name: { in: names } } }));
      return new Map(plans.map((plan) => [plan.name, rightsOf(plan)]));
    });
    this.#grants = ttlLoader(deadlineMs, async (hashes) => {
      const keys =
        (await standing.keys(hashes)) ??
        (await prisma.apiKey.findMany({ where: { hash: { in: hashes } }, include: { plan: true } }));
      return new Map(
        keys.map(({ hash, id, plan, revokedAt, expiresAt }) => {
          const caller = { ...(plan ? rightsOf(plan) : ADMIN), ...NO_USER, account: `key:${id}` };
          return [hash, { caller, revokedAt, expiresAt }];
        }),
      );
    });
  }

  /** Whether two requests of one account that have the same key are sure to have the same caller. */
  get goesByKey(): boolean {
    return !this.#authenticator;
  }

  identify(credentials: Credentials): Caller | Promise<Caller> {
    if (!this.#authenticator) return this.identifyByKey(credentials);
    return this.#authenticator
      .userOf(credentials.readRequest)
      .then((user) => (user ? this.#callerOf(user) : this.identifyByKey(credentials)));
  }

  /** Without asking `authenticate`. */
  identifyByKey(credentials: Credentials): Caller | Promise<Caller> {
    const { key, address, isLocal } = credentials;
    if (key === undefined) return isLocal && !this.#anonymousPlan ? LOCAL : this.#anonymous(credentials);
    const hash = hashKey(key);
    if (this.#wrongKeys.matches(address, hash, this.#adminHash)) return ADMIN;
    if (!this.#tokens || !isToken(key)) return this.#holderOf(hash, address);
    return this.#tokens.userOf(key).then(
      (user) => this.#callerOf(user),
      (error) => Promise.reject(error instanceof ForgedToken ? this.#wrongKeys.refuse(address, error.message) : error),
    );
  }

  async #callerOf({ id, plan = "free", claims = NO_USER.claims }: User): Promise<Caller> {
    const rights = isPlanName(plan) && (await this.#plans(plan));
    if (!rights) throw unauthenticated(`This user's plan, ${JSON.stringify(plan.slice(0, 40))}, does not exist here.`);
    const caller = { ...rights, account: `user:${id}`, id, claims };
    this.#onUser?.(caller);
    return caller;
  }

  /** A stored key is too long to guess, so a right one works even from an address that is throttled. */
  async #holderOf(hash: string, address: string): Promise<Caller> {
    const grant = await this.#grants(hash);
    if (!grant) throw this.#wrongKeys.refuse(address);
    const state = stateOf(grant);
    if (state !== "active") throw unauthenticated(`This key is ${state}. Ask for a new one.`);
    return grant.caller;
  }

  async #anonymous({ address }: Credentials): Promise<Caller> {
    const name = this.#anonymousPlan ?? "free";
    const rights = name !== "none" && (await this.#plans(name));
    if (!rights) throw unauthenticated("This server needs a key. Send it as `Authorization: Bearer <key>`.");
    return { ...rights, ...NO_USER, account: `address:${address}` };
  }
}
