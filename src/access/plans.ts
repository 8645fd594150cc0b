import type { Database } from "../db/database.ts";
import type { Plan } from "../db/generated/prisma/client.ts";
import { invalid } from "../errors.ts";
import { FEATURES } from "./caller.ts";

export const isPlanName = (name: string) =>
  /^[a-z][a-z0-9_-]{0,39}$/.test(name) && !["admin", "local", "none"].includes(name);

export const listPlans = (db: Database) => db.prisma.plan.findMany({ orderBy: { name: "asc" } });

export async function findPlan(db: Database, name: string): Promise<Plan> {
  const plans = await listPlans(db);
  const found = plans.find((plan) => plan.name === name);
  if (found) return found;
  throw invalid(`There is no plan ${JSON.stringify(name)}. The plans are: ${plans.map((p) => p.name).join(", ")}.`);
}

/** Changes what is given, and keeps the rest. A new plan starts with no limits, and a quota period of a day. */
export async function setPlan(db: Database, name: string, changes: Partial<Omit<Plan, "name">>): Promise<Plan> {
  if (!isPlanName(name)) {
    throw invalid(
      "A plan's name is up to 40 of a-z, 0-9, - and _, starts with a letter, and is not admin, local or none.",
    );
  }
  const { features, quotaSeconds = 86_400 } = changes;
  const unknown = features?.find((feature) => !FEATURES.some((known) => known === feature));
  if (unknown !== undefined) throw invalid(`Unknown feature ${JSON.stringify(unknown)}. Use: ${FEATURES.join(", ")}.`);
  if (!features && !(await db.prisma.plan.count({ where: { name } }))) {
    throw invalid(`There is no plan ${name} yet. To make it, give its --features.`);
  }
  const create = { ...changes, name, features: features ?? [], quotaSeconds };
  return db.prisma.plan.upsert({ where: { name }, update: changes, create });
}
