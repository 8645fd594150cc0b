import type { IncomingMessage, Server } from "node:http";
import { CloseCode, handleProtocols, type Server as Protocol } from "graphql-ws";
import { type WebSocket, WebSocketServer } from "ws";
import { LIMITS } from "../../access/limits.ts";
import type { Link } from "./delivery.ts";

const PING_EVERY_MS = 30_000;
/** A peer that sends and never reads would pile up its answers here. */
const STOP_READING_AT_BYTES = 1_000_000;

/** `ws` has one limit for all sockets, and no public way to raise it for one. */
export function allowMessagesOf(socket: WebSocket, bytes: number): void {
  (socket as unknown as { _receiver: { _maxPayload: number } })._receiver._maxPayload = bytes;
}

interface Options<State> {
  /** Throws to refuse an upgrade. */
  admit(request: IncomingMessage): State;
  refusalOf(error: unknown): { status: number; body: string };
  /** Hears the size of each message before it is parsed. */
  onMessage(state: State, bytes: number): void;
  protocol: Protocol<State & Link>;
}

/** Carries graphql-ws over `ws`. Its own adapter prints peers' faults to the console, and reads without pause. */
export function listenForSockets<State>(server: Server, { admit, refusalOf, onMessage, protocol }: Options<State>) {
  const admitted = new WeakMap<IncomingMessage, State>();
  const silent = new WeakSet<WebSocket>();
  const sockets = new WebSocketServer({
    server,
    path: "/graphql",
    maxPayload: LIMITS.requestBytes,
    handleProtocols,
    verifyClient({ req }, done) {
      try {
        admitted.set(req, admit(req));
      } catch (error) {
        const { status, body } = refusalOf(error);
        return done(false, status, body, { "Content-Type": "application/json; charset=utf-8" });
      }
      done(true);
    },
  });

  sockets.on("connection", (socket, request) => {
    const stream = request.socket;
    const peer = { ...(admitted.get(request) as State), socket, stream };
    function pace() {
      if (stream.writableLength < STOP_READING_AT_BYTES || socket.isPaused) return;
      socket.pause();
      stream.once("drain", () => socket.resume());
    }
    const closed = protocol.opened(
      {
        protocol: socket.protocol,
        send: (text) => new Promise((resolve) => socket.send(text, () => resolve())),
        close: (code, reason) =>
          socket.close(code, code === CloseCode.SubscriberAlreadyExists ? "This id is in use" : reason),
        onMessage: (handle) =>
          socket.on("message", (bytes) => {
            if (socket.readyState !== socket.OPEN) return;
            pace();
            onMessage(peer, (bytes as Buffer).length);
            handle(String(bytes)).catch(() => socket.close(CloseCode.BadRequest, "Invalid message received"));
          }),
      },
      peer,
    );
    // `ws` has already closed the socket, with the code that says why.
    socket.on("error", () => {});
    socket.on("ping", pace).on("pong", () => silent.delete(socket));
    socket.once("close", (code, reason) => void closed(code, String(reason)));
  });

  const pinger = setInterval(() => {
    for (const socket of sockets.clients) {
      if (silent.has(socket)) socket.terminate();
      else socket.ping();
      silent.add(socket);
    }
  }, PING_EVERY_MS);

  return async () => {
    clearInterval(pinger);
    for (const socket of sockets.clients) socket.close(1001, "Going away");
    await new Promise((resolve) => sockets.close(resolve));
  };
}
