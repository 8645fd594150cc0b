import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Received {
  path: string;
  id: string;
  headers: Record<string, string>;
  body: Buffer;
  json: any;
}

/** Gives a status, or nothing if it answers by itself or never. */
export type Answer = (request: Received, response: ServerResponse) => unknown;

/** An endpoint on a loopback address, which notes every request. The caller closes it. */
export async function openReceiver(answer: Answer = () => 204, host = "127.0.0.1", port = 0, tls?: ServerOptions) {
  async function handle(request: IncomingMessage, response: ServerResponse) {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const headers = request.headers as Record<string, string>;
    const received = { path: request.url!, id: headers["webhook-id"]!, headers, body, json: JSON.parse(`${body}`) };
    receiver.requests.push(received);
    const status = await receiver.answer(received, response);
    if (typeof status === "number") response.writeHead(status).end();
  }
  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  server.on("connection", () => receiver.connections++);
  await once(server.listen(port, host), "listening");
  const bound = (server.address() as AddressInfo).port;
  const receiver = {
    port: bound,
    url: `${tls ? "https" : "http"}://${host}:${bound}/hook`,
    answer,
    requests: [] as Received[],
    connections: 0,
    async close() {
      server.close().closeAllConnections();
    },
  };
  return receiver;
}
