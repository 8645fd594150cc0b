import { once } from "node:events";
import type { Server } from "node:http";
import type { Duplex } from "node:stream";

/** A subscriber that has stopped reading never answers a close. */
const SOCKET_GRACE_MS = 2_000;
const REQUEST_GRACE_MS = 20_000;

/** A server's open connections, and the way to end them. */
export class Drain {
  readonly sockets = new Set<Duplex>();
  readonly #server: Server;

  constructor(server: Server) {
    this.#server = server;
    server.on("upgrade", (_request, socket) => {
      this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
    });
  }

  /** Takes no more connections, closes the WebSockets, and lets running requests finish. */
  async run(closeSockets: () => Promise<void>): Promise<void> {
    const server = this.#server;
    const closed = once(server.close(), "close");
    // A busy client would keep its connection alive for ever.
    server.prependListener("request", (_request, response) => response.setHeader("connection", "close"));
    const timers = [
      setInterval(() => server.closeIdleConnections(), 100),
      setTimeout(() => {
        for (const socket of this.sockets) socket.destroy();
      }, SOCKET_GRACE_MS),
      setTimeout(() => server.closeAllConnections(), REQUEST_GRACE_MS),
    ];
    await Promise.all([closeSockets(), closed]);
    for (const timer of timers) clearTimeout(timer);
  }
}
