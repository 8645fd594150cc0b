import { hash, randomBytes } from "node:crypto";
import type { Database } from "../db/database.ts";
import type { ApiKey, PrismaClient } from "../db/generated/prisma/client.ts";
import { invalid } from "../errors.ts";
import { findPlan } from "./plans.ts";

export const hashKey = (key: string) => hash("sha256", key);

export function stateOf({ revokedAt, expiresAt }: Pick<ApiKey, "revokedAt" | "expiresAt">) {
  if (revokedAt) return "revoked";
  return expiresAt && expiresAt.getTime() <= Date.now() ? "expired" : "active";
}

export interface KeyOptions {
  plan?: string;
  admin?: boolean;
  name?: string;
  expiresAt?: Date;
}

/** Only the hash is stored, so this is the one time that the key can be seen. */
export async function createKey(db: Database, { plan, admin = false, name, expiresAt }: KeyOptions) {
  if (admin === (plan !== undefined)) {
    throw invalid("Give either a plan or admin (on the command line, --plan or --admin). An admin key has no plan.");
  }
  if (expiresAt && expiresAt.getTime() <= Date.now()) throw invalid("The expiry must be in the future.");
  if (plan !== undefined) await findPlan(db, plan);
  const id = randomBytes(6).toString("hex");
  const key = `tm_${randomBytes(32).toString("hex")}`;
  await db.prisma.apiKey.create({ data: { id, hash: hashKey(key), name, isAdmin: admin, planName: plan, expiresAt } });
  return { id, key };
}

/** Takes the key itself too, which may be all that one has of a key that leaked. Gives its id. */
export async function revokeKey(db: Database, idOrKey: string): Promise<string> {
  const found = await db.prisma.apiKey.findFirst({ where: { OR: [{ id: idOrKey }, { hash: hashKey(idOrKey) }] } });
  if (!found) throw invalid("There is no such key. `tidemark keys list` shows their ids.");
  await db.prisma.apiKey.updateMany({ where: { id: found.id, revokedAt: null }, data: { revokedAt: new Date() } });
  return found.id;
}

/** The records served in the present period, by the id of each key that has had any. */
export async function readQuotaUse(prisma: PrismaClient): Promise<Map<string, number>> {
  const usage = await prisma.usage.findMany({
    where: { account: { startsWith: "key:" }, resetsAt: { gt: new Date() } },
  });
  return new Map(usage.map(({ account, records }) => [account.slice("key:".length), Number(records)]));
}

export async function listKeys(db: Database) {
  const [keys, used] = await Promise.all([
    db.prisma.apiKey.findMany({ orderBy: { createdAt: "asc" }, omit: { hash: true } }),
    readQuotaUse(db.prisma),
  ]);
  return keys.map(({ planName, isAdmin: _, ...key }) => ({
    ...key,
    plan: planName ?? "admin",
    state: stateOf(key),
    quotaUsed: used.get(key.id) ?? 0,
  }));
}
