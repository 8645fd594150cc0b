import { TidemarkError } from "../errors.ts";
import { type Instant, instantAt } from "../records/time.ts";
import type { Caller } from "./caller.ts";
import { formatNumber } from "./limits.ts";

/** When the present quota period ends. Periods count from 1970 in UTC, so every node has the same. */
export function endOfPeriod(seconds: number | null, now: number): number {
  if (seconds !== null) return (Math.floor(now / (seconds * 1000)) + 1) * seconds * 1000;
  const today = new Date(now);
  return Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + 1);
}

/** The records served to one account in one period, as far as this node knows. */
export class Tally {
  readonly account: string;
  readonly resetsAt: number;
  /** By all nodes, when the database was last asked. */
  stored = 0;
  storedAt = -Infinity;
  /** By this node, and not in `stored` yet. */
  unsaved = 0;
  isSaving = false;

  constructor(account: string, resetsAt: number) {
    this.account = account;
    this.resetsAt = resetsAt;
  }

  remaining({ quota }: Caller): number {
    return Math.max(0, (quota ?? Infinity) - this.stored - this.unsaved);
  }

  /** Refuses a caller who has nothing left. */
  check(caller: Caller): void {
    if (this.remaining(caller) > 0) return;
    throw this.refusal(
      (resetsAt) =>
        `The quota of ${formatNumber(caller.quota ?? 0)} records in the plan ${caller.plan} is used up until ${resetsAt}. ` +
        "Go on from your cursor then.",
    );
  }

  /** The error that tells a caller when to come back. */
  refusal(explain: (resetsAt: Instant) => string): TidemarkError {
    const resetsAt = instantAt(this.resetsAt);
    const retryAfter = Math.max(1, Math.ceil((this.resetsAt - Date.now()) / 1000));
    return new TidemarkError("QUOTA_EXCEEDED", explain(resetsAt), { retryAfter, resetsAt });
  }
}
