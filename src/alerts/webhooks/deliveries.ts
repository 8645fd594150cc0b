import { Lease } from "../../db/lease.ts";
import { PollingLoop } from "../../runtime/polling-loop.ts";
import type { Counts, Dispatcher, Parts } from "./dispatcher.ts";
import { LEASE_NAME, readStamp } from "./progress.ts";

export const WEBHOOKS_CHANNEL = "tidemark_webhooks";

/** Also how much is sent again, at most, after a node dies. */
const SAVE_EVERY_MS = 250;
/** How soon a node sees a change that it was not told of, or a lease that has run out. */
const POLL_MS = 1_000;
/** With no webhook, by whether the node can be told of the first. */
const IDLE_MS = { listening: 300_000, polling: 3_000 };

/** A node's part in delivering webhooks: it sends them all, or stands by to take over. */
export class Deliveries {
  readonly counts: Counts = { succeeded: 0, failed: 0, events: 0 };
  readonly #parts: Parts;
  readonly #onError: (error: unknown) => void;
  readonly #loop: PollingLoop;
  #dispatcher: Dispatcher | undefined;
  #polledAt = -Infinity;

  constructor(parts: Omit<Parts, "counts" | "wake">, onError: (error: unknown) => void) {
    this.#parts = { ...parts, counts: this.counts, wake: () => this.wake() };
    this.#onError = onError;
    this.#loop = new PollingLoop((woken) => this.#step(woken), onError);
  }

  get isSending(): boolean {
    return this.#dispatcher?.isInCharge ?? false;
  }

  wake(): void {
    this.#loop.wake();
  }

  async stop(): Promise<void> {
    await this.#loop.stop();
    await this.#handOver().catch(this.#onError);
  }

  async #step(woken: boolean): Promise<number> {
    const { db } = this.#parts;
    if (!this.isSending) await this.#handOver();
    await this.#dispatcher?.save();
    if (this.#dispatcher && !woken && performance.now() - this.#polledAt < POLL_MS) return SAVE_EVERY_MS;
    this.#polledAt = performance.now();
    const stamp = await readStamp(db);
    if (stamp !== null) this.#dispatcher ??= await this.#takeOver();
    await this.#dispatcher?.reconcile(stamp);
    if (stamp === null && this.#dispatcher?.isIdle) await this.#handOver();
    if (this.#dispatcher) return SAVE_EVERY_MS;
    return stamp !== null ? POLL_MS : IDLE_MS[db.listenerEndpoint ? "listening" : "polling"];
  }

  async #takeOver(): Promise<Dispatcher | undefined> {
    const { Dispatcher } = await import("./dispatcher.ts");
    const lease = await Lease.take(this.#parts.db, LEASE_NAME);
    return lease && new Dispatcher(this.#parts, lease);
  }

  async #handOver(): Promise<void> {
    const ending = this.#dispatcher;
    this.#dispatcher = undefined;
    await ending?.close();
  }
}
