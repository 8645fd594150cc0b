import { EventEmitter } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { Logger } from "pino";
import { type Link, readLink } from "../alerts/news/urls.ts";
import type { Database } from "../db/database.ts";
import { isExplorerPath, serveExplorer } from "./http/explorer.ts";
import { createExportHandler } from "./http/export.ts";
import { serveSecretLink } from "./http/secret-links.ts";
import { wholeUrlOf } from "./http/url.ts";
import { createGraphqlHandler } from "./http/yoga.ts";
import { type Node, type NodeOptions, startNode } from "./node.ts";
import { Drain } from "./ops/drain.ts";
import { Metrics } from "./ops/metrics.ts";
import { createMonitoringHandler, MONITORING_PATHS, reply } from "./ops/monitoring.ts";
import { serveSockets } from "./ws/sockets.ts";

export interface Listeners {
  /** For `http.createServer`, or as middleware. A path that is not Tidemark's goes to `next`, or else gets a 404. */
  handler(request: IncomingMessage, response: ServerResponse, next?: () => void): void;
  /** For a server's `upgrade` event. False if the path is not Tidemark's, and the socket is left to other listeners. */
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): boolean;
}

interface Router extends Listeners {
  /** Ends subscriptions, and waits for running requests. */
  drain(): Promise<void>;
  /** Answers 503 from now on. */
  refuseRequests(): void;
}

export interface RouterOptions extends NodeOptions {
  basePath?: string;
}

const pathOf = (url = "") => (url.includes("?") ? url.slice(0, url.indexOf("?")) : url);

/** Sends each request and upgrade to the part of a node that answers it. */
function createRouter(node: Node, basePath?: string): Router {
  const { log } = node;
  const base = basePath?.replace(/\/$/, "");
  const graphql = createGraphqlHandler(node);
  const exporter = createExportHandler(node);
  const metrics = new Metrics(node);
  const drain = new Drain();
  const monitoring = createMonitoringHandler(node, metrics, drain);
  const sockets = serveSockets(node);
  let isRefusing = false;

  /** Empty if it lies outside the base path. */
  function ownPathOf(request: IncomingMessage): string {
    if (base === undefined) return pathOf(request.url);
    const path = pathOf(wholeUrlOf(request));
    return path.startsWith(base) ? path.slice(base.length) || "/" : "";
  }

  function serveGraphql(request: IncomingMessage, response: ServerResponse): void {
    const startedAt = performance.now();
    response.on("finish", () => {
      const ms = performance.now() - startedAt;
      metrics.observeRequest(response.statusCode, ms);
      log.debug({ method: request.method, status: response.statusCode, ms: Math.round(ms) }, "request");
    });
    drain.addResponse(response);
    void graphql(request, response);
  }

  function serveExport(request: IncomingMessage, response: ServerResponse): void {
    drain.addResponse(response);
    void exporter(request, response);
  }

  function serveLink(link: Link, request: IncomingMessage, response: ServerResponse): void {
    response.on("finish", () => metrics.linkRequests.inc({ kind: link.kind, status: response.statusCode }));
    drain.addResponse(response);
    void serveSecretLink(node, link, request, response);
  }

  function servePage(path: string, request: IncomingMessage, response: ServerResponse, next?: () => void): void {
    const url = wholeUrlOf(request);
    const whole = pathOf(url);
    // An application's home page is its own.
    if (next && whole === "/") next();
    else if (path === "/" && request.method === "GET" && !whole.endsWith("/")) {
      // The page's links are relative.
      const location = `.${whole.slice(whole.lastIndexOf("/"))}/${url.slice(whole.length)}`;
      response.writeHead(302, { location }).end();
    } else void serveExplorer(path, request, response, { log, next });
  }

  return {
    handler(request, response, next) {
      const path = ownPathOf(request);
      if (path === "/graphql") return isRefusing ? refuse(response) : serveGraphql(request, response);
      if (path === "/export") return isRefusing ? refuse(response) : serveExport(request, response);
      if (isExplorerPath(path)) return servePage(path, request, response, next);
      if (MONITORING_PATHS.includes(path)) return void monitoring(path, request, response);
      const link = readLink(path);
      if (link) return isRefusing ? refuse(response) : serveLink(link, request, response);
      return next ? next() : reply(response, 404, `Not found. The API is at ${base ?? ""}/graphql.`);
    },
    upgrade(this: unknown, request, socket, head) {
      // Upgrades pass through no middleware, so without a base path the prefix is unknown.
      const isOwn = base === undefined ? pathOf(request.url).endsWith("/graphql") : ownPathOf(request) === "/graphql";
      if (isOwn) {
        drain.addSocket(socket);
        sockets.upgrade(request, socket, head);
      } else if (this instanceof EventEmitter && this.listenerCount("upgrade") === 1) {
        // Nobody else will answer, and Node would hold the socket for ever.
        socket.on("error", () => {}).end("HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n", () => socket.destroy());
      }
      return isOwn;
    },
    drain: () => drain.run(sockets.close()),
    refuseRequests() {
      isRefusing = true;
    },
  };
}

/** Starts a node and its transports, on no port yet. */
export async function startRouter(db: Database, log: Logger, { basePath, ...options }: RouterOptions) {
  const node = await startNode(db, log, options);
  try {
    return { node, router: createRouter(node, basePath) };
  } catch (error) {
    await node.stop();
    throw error;
  }
}

function refuse(response: ServerResponse): void {
  const errors = [{ message: "This node has stopped. Try again shortly.", extensions: { code: "UNAVAILABLE" } }];
  response.writeHead(503, { "content-type": "application/json; charset=utf-8" }).end(JSON.stringify({ errors }));
}
