import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Database } from "../../db/database.ts";
import type { Lease } from "../../db/lease.ts";
import { coalesce } from "../../runtime/coalesce.ts";
import { FairScheduler } from "../../runtime/fair-scheduler.ts";
import type { AddressPolicy } from "./addresses.ts";
import { HttpClient } from "./http-client.ts";
import { listRunnable, loadRunnable, saveProgress } from "./progress.ts";
import { systemResolver } from "./resolver.ts";
import { type Host, type OwnerApi, Sender } from "./sender.ts";

/** What all senders together get of one turn of the event loop. */
const SLICE_MS = 8;
const REVIEW_EVERY_MS = 5_000;
/** How long a node that stops waits for answers. A request that it cuts off is sent again. */
const GRACE_MS = 2_000;

export interface Counts {
  succeeded: number;
  failed: number;
  events: number;
}

export interface Parts {
  db: Database;
  api: OwnerApi;
  addresses: AddressPolicy;
  log: Logger;
  counts: Counts;
  /** Asks for `reconcile` to be called soon. */
  wake(): void;
}

interface Running {
  sender: Sender;
  ended: Promise<void>;
  hasEnded: boolean;
}

/** Runs a sender for each webhook that is not paused, for as long as this node holds one lease. */
export class Dispatcher {
  readonly #parts: Parts;
  readonly #lease: Lease;
  readonly #epoch: number;
  readonly #http: HttpClient;
  readonly #host: Host;
  readonly #running = new Map<string, Running>();
  #stamp: string | null | undefined;
  #reviewedAt = performance.now();
  #isClosed = false;

  constructor(parts: Parts, lease: Lease) {
    const { api, addresses, counts } = parts;
    this.#parts = parts;
    this.#lease = lease;
    this.#epoch = api.readStates.latest.epoch;
    this.#http = new HttpClient(addresses, systemResolver.forSending);
    const scheduler = new FairScheduler(SLICE_MS);
    this.#host = {
      api,
      turn: () => scheduler.take(),
      maySend: () => this.isInCharge,
      save: this.save,
      post: async (endpoint, headers, { body, count }) => {
        const outcome = await this.#http.post(endpoint, headers, body);
        if (this.#isClosed) return undefined;
        counts[outcome.error ? "failed" : "succeeded"]++;
        if (!outcome.error) counts.events += count;
        return outcome;
      },
    };
  }

  /** A restored database has cursors of its own, which those in memory may be ahead of. */
  get isInCharge(): boolean {
    return this.#lease.isHeld && !this.#isRestored;
  }

  get #isRestored(): boolean {
    return this.#parts.api.readStates.latest.epoch !== this.#epoch;
  }

  /** Saves the progress that was made before this call. */
  readonly save = coalesce(async () => {
    const { db, api } = this.#parts;
    const unsaved = [...this.#running.values()].flatMap(({ sender: { webhook, state } }) =>
      state.isSaved ? [] : { id: webhook.id, revision: webhook.revision, rewind: webhook.rewind, ...state.snapshot() },
    );
    if (!unsaved.length || this.#isRestored) return;
    const rows = unsaved.map(({ id, revision, rewind, progress }) => ({ id, revision, rewind, ...progress }));
    const saved = await saveProgress(db, this.#lease, api.readStates.latest.head, rows);
    for (const { id, onSaved } of unsaved) if (saved.has(id)) onSaved();
  });

  /** Stops and starts senders to match the table. A changed webhook starts again once its progress is saved. */
  async reconcile(stamp: string | null): Promise<void> {
    this.#review();
    for (const [id, { sender, hasEnded }] of this.#running) {
      if (!hasEnded || !sender.state.isSaved) continue;
      this.#running.delete(id);
      this.#stamp = undefined;
    }
    if (stamp === this.#stamp) return;
    const { db } = this.#parts;
    const listed = new Map((await listRunnable(db)).map((row) => [row.id, row]));
    for (const [id, { sender }] of this.#running) {
      const row = listed.get(id);
      if (row?.revision === sender.webhook.revision && row.owner === sender.webhook.owner) sender.place = row.place;
      else sender.stop();
    }
    const missing = [...listed.keys()].filter((id) => !this.#running.has(id));
    for (const row of missing.length ? await loadRunnable(db, missing) : []) {
      this.#start(Object.assign(new Sender(row, this.#host), { place: listed.get(row.id)?.place }));
    }
    this.#stamp = stamp;
  }

  get isIdle(): boolean {
    return !this.#running.size;
  }

  /** Ends every sender, saves how far each got, and hands over. */
  async close(): Promise<void> {
    const all = [...this.#running.values()];
    for (const { sender } of all) sender.stop();
    const ended = Promise.all(all.map((running) => running.ended));
    if (this.isInCharge) await Promise.race([ended, sleep(GRACE_MS, undefined, { ref: false })]);
    this.#isClosed = true;
    this.#http.close();
    await this.save().finally(() => this.#lease.release());
  }

  #start(sender: Sender): void {
    const { log, wake } = this.#parts;
    const running: Running = {
      sender,
      hasEnded: false,
      ended: sender.run().then(() => {
        running.hasEnded = true;
        const { status, lastError } = sender.state.now;
        // Not its url, which may hold a token.
        if (status === "PAUSED") log.warn({ webhook: sender.webhook.id, reason: lastError }, "a webhook was paused");
        wake();
      }),
    };
    this.#running.set(sender.webhook.id, running);
  }

  #review(): void {
    if (performance.now() - this.#reviewedAt < REVIEW_EVERY_MS) return;
    this.#reviewedAt = performance.now();
    for (const { sender } of this.#running.values()) void sender.review();
  }
}
