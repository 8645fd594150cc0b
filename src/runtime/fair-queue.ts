/** Who waits, and how much of their work may run at once. */
export interface Claim {
  account: string;
  limit: number;
  /** Aborting it ends a wait. It is read only by work that has to wait. */
  cancellation: { readonly signal: AbortSignal };
}

interface Account {
  running: number;
  limit: number;
  waiting: Set<() => void>;
}

/** Limits the work that runs at once, for each account and in all. A free slot goes to the account that has fewest. */
export class FairQueue {
  readonly #accounts = new Map<string, Account>();
  /** In the order in which they were last served. */
  readonly #waiting = new Set<Account>();
  readonly #waitMs: number;
  readonly #tooLong: () => Error;
  #free: number;

  /** Work that has waited for `waitMs` fails with the error that `tooLong` gives. */
  constructor(slots: number, waitMs: number, tooLong: () => Error) {
    this.#free = slots;
    this.#waitMs = waitMs;
    this.#tooLong = tooLong;
  }

  async run<Result>(claim: Claim, work: (hasWaited: boolean) => Promise<Result>): Promise<Result> {
    const account = this.#accounts.get(claim.account) ?? { running: 0, limit: 0, waiting: new Set() };
    account.limit = claim.limit;
    this.#accounts.set(claim.account, account);
    const mustWait = !this.#free || account.running >= account.limit;
    let hasSlot = false;
    try {
      if (mustWait) await this.#wait(account, claim.cancellation.signal);
      else this.#take(account);
      hasSlot = true;
      return await work(mustWait);
    } finally {
      if (hasSlot) this.#release(account);
      const isIdle = !account.running && !account.waiting.size;
      if (isIdle && this.#accounts.get(claim.account) === account) this.#accounts.delete(claim.account);
    }
  }

  #take(account: Account): void {
    account.running++;
    this.#free--;
  }

  #wait(account: Account, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (settle: () => void) => {
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
        account.waiting.delete(start);
        if (!account.waiting.size) this.#waiting.delete(account);
        settle();
      };
      const start = () => leave(resolve);
      const abort = () => leave(() => reject(signal.reason));
      const timer = setTimeout(leave, this.#waitMs, () => reject(this.#tooLong()));
      signal.addEventListener("abort", abort);
      account.waiting.add(start);
      this.#waiting.add(account);
    });
  }

  #release(finished: Account): void {
    finished.running--;
    this.#free++;
    let next: Account | undefined;
    for (const account of this.#waiting) {
      if (account.running < Math.min(account.limit, next?.running ?? Infinity)) next = account;
      if (next?.running === 0) break;
    }
    if (!next) return;
    this.#waiting.delete(next);
    this.#waiting.add(next);
    this.#take(next);
    const [start] = next.waiting;
    start?.();
  }
}
