import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Database } from "../db/database.ts";
import { invalid, messageOf } from "../errors.ts";
import { isExplorerPath, serveExplorer } from "./http/explorer.ts";
import { createGraphqlHandler } from "./http/yoga.ts";
import { type Node, type NodeOptions, startNode } from "./node.ts";
import { Drain } from "./ops/drain.ts";
import { Metrics } from "./ops/metrics.ts";
import { createMonitoringHandler } from "./ops/monitoring.ts";
import { serveSockets } from "./ws/sockets.ts";

export interface RunningServer {
  /** Of the GraphQL endpoint. */
  url: string;
  node: Node;
  close(): Promise<void>;
}

/** Longer than load balancers keep an idle connection, or they would send requests into one that is closing. */
const KEEP_ALIVE_MS = 65_000;

/** Serves a database on the host and port of its settings. Closing the server leaves the database open. */
export async function startServer(db: Database, log: Logger, options: NodeOptions = {}): Promise<RunningServer> {
  const node = await startNode(db, log, options);
  const graphql = createGraphqlHandler(node);
  const server = createServer((request, response) => {
    const path = request.url?.split("?", 1)[0];
    if (isExplorerPath(path)) return void serveExplorer(path, request, response, log);
    if (path !== "/graphql") return void monitoring(path, request, response);
    const startedAt = performance.now();
    response.on("finish", () => {
      const ms = performance.now() - startedAt;
      metrics.observeRequest(response.statusCode, ms);
      log.debug({ method: request.method, status: response.statusCode, ms: Math.round(ms) }, "request");
    });
    void graphql(request, response);
  });
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  const metrics = new Metrics(node);
  const drain = new Drain(server);
  const monitoring = createMonitoringHandler(node, metrics, drain);

  const { host, port } = db.settings;
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    await node.stop();
    throw invalid(`Cannot listen on ${host}:${port} (${messageOf(error)}). Set PORT or HOST to another.`);
  }
  const sockets = serveSockets(node);
  server.on("upgrade", sockets.upgrade);
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/graphql`,
    node,
    async close() {
      node.health.isDraining = true;
      await sleep(db.settings.drainDelayMs);
      await drain.run(sockets.close);
      await node.stop();
    },
  };
}
