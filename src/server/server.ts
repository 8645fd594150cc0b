import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { noteListeningUrl } from "../alerts/news/urls.ts";
import type { Database } from "../db/database.ts";
import { invalid, messageOf } from "../errors.ts";
import type { Node } from "./node.ts";
import { closerOf } from "./ops/drain.ts";
import { type RouterOptions, startRouter } from "./router.ts";

export interface RunningServer {
  /** Of the GraphQL endpoint. */
  url: string;
  node: Node;
  close(): Promise<void>;
}

/** Longer than load balancers keep an idle connection, or they would send requests into one that is closing. */
const KEEP_ALIVE_MS = 65_000;

/** Serves a database on the host and port of its settings. Closing the server leaves the database open. */
export async function startServer(
  db: Database,
  log: Logger,
  { basePath = "/", ...options }: RouterOptions = {},
): Promise<RunningServer> {
  const { node, router } = await startRouter(db, log, { ...options, basePath });
  const { host, port, drainDelayMs } = db.settings;
  const server = createServer(router.handler).on("upgrade", router.upgrade);
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  const closeServer = closerOf(server);
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    await router.drain();
    await node.stop();
    throw invalid(`Cannot listen on ${host}:${port} (${messageOf(error)}). Set PORT or HOST to another.`);
  }
  const origin = `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  noteListeningUrl(db, origin + basePath);
  return {
    url: origin + posix.join(basePath, "graphql"),
    node,
    async close() {
      node.health.isDraining = true;
      await sleep(drainDelayMs);
      await Promise.all([closeServer(), router.drain()]);
      await node.stop();
    },
  };
}
