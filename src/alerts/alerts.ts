import type { Database } from "../db/database.ts";
import { PollingLoop } from "../runtime/polling-loop.ts";
import { Matching } from "./matching/matching.ts";
import { Owners, pruneOwners } from "./owners.ts";

const SAVE_USERS_MS = 1_000;
const PRUNE_EVERY_MS = 3_600_000;

/** A node's part in saved searches. */
export interface Alerts {
  owners: Owners;
  matching: Matching;
  stop(): Promise<void>;
}

export function startAlerts(db: Database, failed: (job: string) => (error: unknown) => void): Alerts {
  const owners = new Owners(db);
  const matching = new Matching(db.background.within(db.deadlineFor("batch")), failed("matching of saved searches"));
  let pruneAt = performance.now() + 60_000;
  const upkeep = new PollingLoop(async () => {
    await owners.save();
    if (performance.now() < pruneAt) return SAVE_USERS_MS;
    pruneAt = performance.now() + PRUNE_EVERY_MS;
    await pruneOwners(db);
    return SAVE_USERS_MS;
  }, failed("upkeep of owners"));
  return { owners, matching, stop: async () => void (await Promise.all([matching.stop(), upkeep.stop()])) };
}
