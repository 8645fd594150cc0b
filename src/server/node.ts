import type { Logger } from "pino";
import type { Database } from "../db/database.ts";
import { listen } from "../db/listener.ts";
import { FEED_CHANNEL } from "../feed/publish.ts";
import { PENDING_CHANNEL, POLL_MS, startPublisher } from "../feed/publisher.ts";
import { Routine } from "../feed/routine.ts";
import { Views } from "../feed/views.ts";
import { startClock } from "../ingest/clock.ts";
import { Executor } from "./executor.ts";
import { Renderer } from "./renderer.ts";

/** All of a server but its transports. It keeps nothing that the database does not have. */
export interface Node {
  db: Database;
  log: Logger;
  views: Views;
  executor: Executor;
  renderer: Renderer;
  stop(): Promise<void>;
}

export async function startNode(db: Database, log: Logger, { clock = true } = {}): Promise<Node> {
  const views = new Views(db, db.settings.cacheBytes);
  await views.fresh();
  const failed = (routine: string) => (err: unknown) => log.warn({ err }, `the ${routine} failed and will try again`);

  const publisher = startPublisher(db, (publication) => views.receive(publication), failed("publisher"));
  const reader = new Routine(() => views.fresh().then(() => POLL_MS), failed("feed reader"));
  const routines = [publisher, reader, ...(clock ? startClock(db, failed("clock")) : [])];
  const stopping = new AbortController();
  const wakers = { [PENDING_CHANNEL]: () => publisher.wake(), [FEED_CHANNEL]: () => reader.wake() };
  const listening = listen(db.endpoint, wakers, stopping.signal);

  const executor = new Executor(db, views, log);
  return {
    db,
    log,
    views,
    executor,
    renderer: new Renderer(executor),
    async stop() {
      stopping.abort();
      await Promise.all([listening, ...routines.map((routine) => routine.stop())]);
    },
  };
}
