import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import type { Database } from "../db/database.ts";
import { invalid, messageOf } from "../errors.ts";
import { type Node, startNode } from "./node.ts";
import { serveSockets } from "./sockets.ts";
import { createGraphqlHandler } from "./yoga.ts";

export interface RunningServer {
  /** Of the GraphQL endpoint. */
  url: string;
  node: Node;
  close(): Promise<void>;
}

const reply = (response: ServerResponse, status: number, text: string) =>
  void response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);

/** Serves a database on the host and port of its settings. Closing the server leaves the database open. */
export async function startServer(
  db: Database,
  log: Logger,
  options: { clock?: boolean } = {},
): Promise<RunningServer> {
  const node = await startNode(db, log, options);
  const graphql = createGraphqlHandler(node);
  const server = createServer((request, response) => {
    const path = request.url?.split("?", 1)[0];
    if (path === "/graphql") return void graphql(request, response);
    if (path === "/healthz") return reply(response, 200, "ok");
    if (path !== "/readyz") return reply(response, 404, "Not found. The API is at /graphql.");
    node.views.fresh().then(
      () => reply(response, 200, "ready"),
      () => reply(response, 503, "The database is unavailable."),
    );
  });

  const { host, port } = db.settings;
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    await node.stop();
    throw invalid(`Cannot listen on ${host}:${port} (${messageOf(error)}). Set PORT or HOST to another.`);
  }
  const closeSockets = serveSockets(server, node);
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/graphql`,
    node,
    async close() {
      const closed = once(server.close(), "close");
      await closeSockets();
      await closed;
      await node.stop();
    },
  };
}
