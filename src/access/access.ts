import type { Logger } from "pino";
import type { Database } from "../db/database.ts";
import { invalid, messageOf } from "../errors.ts";
import { PollingLoop } from "../runtime/polling-loop.ts";
import { type Authenticate, Authenticator } from "./authenticator.ts";
import type { Caller } from "./caller.ts";
import { Identities } from "./identities.ts";
import { findPlan } from "./plans.ts";
import { Quotas, SAVE_EVERY_MS } from "./quotas.ts";
import { Rates } from "./rates.ts";
import { Tokens } from "./tokens.ts";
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

interface AccessOptions {
  authenticate: Authenticate | undefined;
  onUser?(caller: Caller): void;
  /** Makes a logger for a failure that may recur. */
  reporter(message: string): (error: unknown) => void;
}

export function startAccess(db: Database, log: Logger, { authenticate, onUser, reporter }: AccessOptions): Access {
  const { settings } = db;
  const onError = reporter("the saving of usage failed and will try again");
  const hasTokens = settings.jwtSecret || settings.jwksUrl;
  const tokens = hasTokens ? new Tokens(settings, reporter("TIDEMARK_JWKS_URL cannot be read")) : undefined;
  const authenticator =
    authenticate && new Authenticator(authenticate, settings.reauthenticateMs, reporter("authenticate failed"));
  const quotas = new Quotas(db.within(db.deadlineFor("trivial")), db.endpoint.standing);
  const saver = new PollingLoop(() => quotas.save().then(() => SAVE_EVERY_MS), onError);
  const wrongKeys = new WrongKeys(log);
  return {
    identities: new Identities(db, { wrongKeys, tokens, authenticator, onUser }),
    wrongKeys,
    rates: new Rates(),
    quotas,
    async stop() {
      await saver.stop();
      await quotas.save().catch(onError);
    },
  };
}
