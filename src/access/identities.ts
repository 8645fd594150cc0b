import { PrismaPg } from "@prisma/adapter-pg";
import type { Database } from "../db/database.ts";
import { type ApiKey, PrismaClient } from "../db/generated/prisma/client.ts";
import { TidemarkError } from "../errors.ts";
import { ADMIN, type Caller, LOCAL, type Rights, rightsOf } from "./caller.ts";
import { hashKey, stateOf } from "./keys.ts";
import { standingAccess } from "./standing-access.ts";
import { ttlLoader } from "./ttl-loader.ts";
import type { WrongKeys } from "./wrong-keys.ts";

/** What a request shows of who sent it. */
export interface Credentials {
  key: string | undefined;
  address: string;
  /** A direct caller of a server on loopback. */
  isLocal: boolean;
}

type Grant = Pick<ApiKey, "revokedAt" | "expiresAt"> & { caller: Caller };

const unauthenticated = (message: string) => new TidemarkError("UNAUTHENTICATED", message);

/** Says who a caller is, and what their plan allows. */
export class Identities {
  readonly #anonymousPlan: string | undefined;
  readonly #wrongKeys: WrongKeys;
  readonly #adminHash: string | undefined;
  readonly #grants: (hash: string) => Promise<Grant | undefined>;
  readonly #plans: (name: string) => Promise<Rights | undefined>;

  constructor(db: Database, wrongKeys: WrongKeys) {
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
          const caller = { ...(plan ? rightsOf(plan) : ADMIN), account: `key:${id}` };
          return [hash, { caller, revokedAt, expiresAt }];
        }),
      );
    });
  }

  identify(credentials: Credentials): Caller | Promise<Caller> {
    const { key, address, isLocal } = credentials;
    if (key === undefined) return isLocal && !this.#anonymousPlan ? LOCAL : this.#anonymous(credentials);
    const hash = hashKey(key);
    return this.#wrongKeys.matches(address, hash, this.#adminHash) ? ADMIN : this.#holderOf(hash, address);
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
    return { ...rights, account: `address:${address}` };
  }
}
