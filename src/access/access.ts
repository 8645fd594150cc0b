import type { Logger } from "pino";
import type { Database } from "../db/database.ts";
import { invalid, messageOf } from "../errors.ts";
import { PollingLoop } from "../runtime/polling-loop.ts";
import { Identities } from "./identities.ts";
import { findPlan } from "./plans.ts";
import { Quotas, SAVE_EVERY_MS } from "./quotas.ts";
import { Rates } from "./rates.ts";
import { WrongKeys } from "./wrong-keys.ts";

/** A node's knowledge of its callers. */
export interface Access {
  identities: Identities;
  wrongKeys: WrongKeys;
  rates: Rates;
  quotas: Quotas;
  /** Saves the last counts. */
  stop(): Promise<void>;
}

export async function checkAnonymousPlan(db: Database): Promise<void> {
  const { anonymousPlan } = db.settings;
  if (anonymousPlan && anonymousPlan !== "none") {
    await findPlan(db, anonymousPlan).catch((error) => {
      throw invalid(`TIDEMARK_ANONYMOUS_PLAN must be a plan, or none. ${messageOf(error)}`);
    });
  }
}

export function startAccess(db: Database, log: Logger, onError: (error: unknown) => void): Access {
  const quotas = new Quotas(db.within(db.deadlineFor("trivial")), db.endpoint.standing);
  const saver = new PollingLoop(() => quotas.save().then(() => SAVE_EVERY_MS), onError);
  const wrongKeys = new WrongKeys(log);
  return {
    identities: new Identities(db, wrongKeys),
    wrongKeys,
    rates: new Rates(),
    quotas,
    async stop() {
      await saver.stop();
      await quotas.save().catch(onError);
    },
  };
}
