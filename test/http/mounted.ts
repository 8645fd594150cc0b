import { once } from "node:events";
import type { AddressInfo } from "node:net";
import express, { type RequestHandler } from "express";
import { onTestFinished } from "vitest";
import { createGraphqlHandler } from "../../src/server/http/yoga.ts";
import type { Tidemark } from "../support/tidemark.ts";

/** Serves a node's handler from an Express application, behind some middleware. Gives its URL. */
export async function mount(t: Tidemark, path: string, ...middleware: RequestHandler[]): Promise<string> {
  const server = express()
    .use(path, ...middleware, createGraphqlHandler(t.server.node))
    .listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;
}
