import { setTimeout as sleep } from "node:timers/promises";
import type { GraphQLSchema } from "graphql";
import { openDatabase } from "../db/database.ts";
import { type Config, checkConfig, settingsOf } from "./config.ts";
import { createLog } from "./ops/log.ts";
import { type Listeners, startRouter } from "./router.ts";

export interface Tidemark extends Listeners {
  /** As an admin sees it now, with what `extend` added, for code generators. Only `handler` and `upgrade` can execute it. */
  readonly schema: GraphQLSchema;
  /** Ends subscriptions, lets running requests finish and closes the database. The host's server stays open. */
  close(): Promise<void>;
}

/** Opens and migrates the database, and starts a node for an application's own server. It listens on no port. */
export async function createTidemark(config: Config = {}): Promise<Tidemark> {
  const { authenticate, extend, plugins, basePath, sources, tables } = checkConfig(
    config,
    "the options of createTidemark",
  );
  const settings = settingsOf(config);
  const log = createLog(settings.logLevel);
  const db = await openDatabase(settings);
  const options = { authenticate, extend, plugins, basePath, sources, tables, isMounted: true };
  const { node, router } = await startRouter(db, log, options).catch(async (error) => {
    await db.close();
    throw error;
  });

  async function stop() {
    node.health.isDraining = true;
    await sleep(settings.drainDelayMs);
    router.refuseRequests();
    await router.drain();
    await node.stop();
    await db.close();
  }
  let stopping: Promise<void> | undefined;
  const close = () => (stopping ??= stop());
  // The process is the application's, so only Tidemark stops when a newer release has migrated the database.
  node.health.superseded
    .then((reason) => {
      log.error(reason.message);
      return close();
    })
    .catch((err) => log.error({ err }, "could not stop"));
  return {
    handler: router.handler,
    upgrade: router.upgrade,
    get schema() {
      return node.executor.schemas.of({ isAdmin: true }).public;
    },
    close,
  };
}
