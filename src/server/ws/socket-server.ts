import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { CloseCode, handleProtocols, type Server as Protocol } from "graphql-ws";
import { type WebSocket, WebSocketServer } from "ws";
import { LIMITS } from "../../access/limits.ts";
import type { LongConnection } from "../sessions.ts";
import type { Link } from "./outlet.ts";

const PING_EVERY_MS = 30_000;
/** A peer that sends and never reads would pile up its answers here. */
const STOP_READING_AT_BYTES = 1_000_000;

/** `ws` has one limit for all sockets, and no public way to raise it for one. */
export function allowMessagesOf(socket: WebSocket, bytes: number): void {
  (socket as unknown as { _receiver: { _maxPayload: number } })._receiver._maxPayload = bytes;
}

const TRY_AGAIN_LATER = 1013;
const LONGEST_REASON = 123;

/** Closes a socket with a reason that starts with one of Tidemark's codes, which the client reads. */
export function closeWith(socket: WebSocket, { code, message }: { code: unknown; message: string }): void {
  const isFinal = code === "UNAUTHENTICATED" || code === "FORBIDDEN";
  socket.close(isFinal ? CloseCode.Forbidden : TRY_AGAIN_LATER, `${code}: ${message}`.slice(0, LONGEST_REASON));
}

export const connectionOf = (socket: WebSocket): LongConnection => ({
  isOpen: () => socket.readyState === socket.OPEN,
  onClose: (listener) => socket.once("close", listener),
  end: (error) => closeWith(socket, error),
});

export interface SocketServer {
  /** A listener for an HTTP server's `upgrade` event. */
  upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): void;
  /** Closes every socket. */
  close(): Promise<void>;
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
export function createSocketServer<State>({ admit, refusalOf, onMessage, protocol }: Options<State>): SocketServer {
  const admitted = new WeakMap<IncomingMessage, State>();
  const silent = new WeakSet<WebSocket>();
  const sockets = new WebSocketServer({
    noServer: true,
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

  function serve(socket: WebSocket, request: IncomingMessage): void {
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
  }

  const pinger = setInterval(() => {
    for (const socket of sockets.clients) {
      if (silent.has(socket)) socket.terminate();
      else socket.ping();
      silent.add(socket);
    }
  }, PING_EVERY_MS);

  return {
    upgrade: (request, stream, head) => sockets.handleUpgrade(request, stream, head, serve),
    async close() {
      clearInterval(pinger);
      for (const socket of sockets.clients) socket.close(1001, "Going away");
      await new Promise((resolve) => sockets.close(resolve));
    },
  };
}
