import { PrismaPg } from "@prisma/adapter-pg";
import type { Database } from "../db/database.ts";
import { type ApiKey, PrismaClient } from "../db/generated/prisma/client.ts";
import { TidemarkError } from "../errors.ts";
import { ADMIN, type Caller, LOCAL, type Rights, rightsOf } from "./caller.ts";
import { hashKey, stateOf } from "./keys.ts";
import { remembered } from "./remembered.ts";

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
  readonly #adminHash: string | undefined;
  readonly #grants: (hash: string) => Promise<Grant | undefined>;
  readonly #plans: (name: string) => Promise<Rights | undefined>;

  constructor(db: Database) {
    const { settings } = db;
    const deadlineMs = db.deadlineFor("trivial");
    // Every request waits for these reads, so they must not queue behind slow searches.
    const prisma = new PrismaClient({ adapter: new PrismaPg(db.background.pool) });
    this.#anonymousPlan = settings.anonymousPlan;
    this.#adminHash = settings.adminKey && hashKey(settings.adminKey);
    this.#plans = remembered(deadlineMs, async (names) => {
      const plans = await prisma.plan.findMany({ where: { name: { in: names } } });
      return new Map(plans.map((plan) => [plan.name, rightsOf(plan)]));
    });
    this.#grants = remembered(deadlineMs, async (hashes) => {
      const keys = await prisma.apiKey.findMany({ where: { hash: { in: hashes } }, include: { plan: true } });
      return new Map(
        keys.map(({ hash, id, plan, revokedAt, expiresAt }) => {
          const caller = { ...(plan ? rightsOf(plan) : ADMIN), account: `key:${id}` };
          return [hash, { caller, revokedAt, expiresAt }];
        }),
      );
    });
  }

  identify(credentials: Credentials): Caller | Promise<Caller> {
    const { key, isLocal } = credentials;
    if (key === undefined) return isLocal && !this.#anonymousPlan ? LOCAL : this.#anonymous(credentials);
    // The time that it takes to compare hashes tells nothing of the key.
    const hash = hashKey(key);
    return hash === this.#adminHash ? ADMIN : this.#holderOf(hash);
  }

  async #holderOf(hash: string): Promise<Caller> {
    const grant = await this.#grants(hash);
    if (!grant) throw unauthenticated("This key is not valid. Check that it was copied whole.");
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
