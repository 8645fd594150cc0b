import { CloseCode, createClient, MessageType, type SubscribePayload, stringifyMessage } from "graphql-ws/client";
import WebSocket from "isomorphic-ws";
import { type ErrorCode, TidemarkError } from "../errors.ts";
import { credentials, type Endpoint, socketUrl } from "./endpoint.ts";
import { errorOf, type ServerError } from "./request.ts";

/** With this many results waiting, Node stops reading the socket, and the server waits too. */
const PAUSE_AT = 200;
/** A browser cannot stop reading, so with this many it hangs up, and resumes once they are handled. */
const HANG_UP_AT = 2_000;

const CODE_OF_CLOSE: Record<number, ErrorCode> = {
  1009: "TOO_COMPLEX",
  [CloseCode.BadRequest]: "INVALID_PARAMETER",
  [CloseCode.Unauthorized]: "UNAUTHENTICATED",
  [CloseCode.Forbidden]: "FORBIDDEN",
  [CloseCode.SubprotocolNotAcceptable]: "INVALID_PARAMETER",
  [CloseCode.TooManyInitialisationRequests]: "RATE_LIMITED",
};

/** The last three exist only in Node. */
type Socket = Pick<WebSocket, "send" | "close" | "readyState"> &
  Partial<Pick<WebSocket, "pause" | "resume" | "terminate">>;

/**
 * One subscription over one socket. It returns when it hung up on a server that was too fast, and throws on any other
 * end, in both cases after yielding all that arrived.
 */
export async function* subscribeOnce<Data>(
  endpoint: Endpoint,
  payload: SubscribePayload,
  { heartbeatMs, onConnected, probe }: { heartbeatMs: number; onConnected(): void; probe(): Promise<unknown> },
): AsyncGenerator<Data, void> {
  const { signal } = endpoint;
  const url = socketUrl(endpoint);
  const waiting: Data[] = [];
  let socket: Socket | undefined;
  let ended: { error?: TidemarkError } | undefined;
  let [opened, heard, paused] = [false, true, false];
  let wake = () => {};

  function end(error?: TidemarkError) {
    if (ended) return;
    ended = { error };
    clearInterval(heartbeat);
    // After a normal close graphql-ws would subscribe again by itself, from the first cursor.
    unsubscribe();
    // A polite close would wait 30 s for a dead peer.
    if (socket?.terminate) socket.terminate();
    else socket?.close();
    wake();
  }
  const lost = (cause: string, code: ErrorCode = "UNAVAILABLE") =>
    end(new TidemarkError(code, `The socket to ${url} ${cause.replace(/\.?$/, ".")}`));

  const client = createClient({
    url,
    connectionParams: credentials(endpoint),
    retryAttempts: 0,
    webSocketImpl: class extends WebSocket {
      constructor(address: string, protocol: string) {
        // A browser ignores the options. In Node they lift a limit of 100 MiB that one large record can pass.
        super(address, protocol, { maxPayload: 0 });
        socket = this;
      }
    },
    on: {
      opened: () => (opened = true),
      message: () => (heard = true),
      connected: onConnected,
      error: () => lost(opened ? "broke" : "did not open, though the server answers HTTP"),
      closed(event) {
        const { code, reason } = event as CloseEvent;
        // The server may name a more exact code than the protocol has.
        const [, named, message = ""] = /^([A-Z_]+): (.+)/s.exec(reason) ?? [];
        if (named) return end(errorOf({ message, extensions: { code: named } }));
        lost(`closed with code ${code}${reason && `: ${reason}`}`, CODE_OF_CLOSE[code]);
      },
    },
  });

  const unsubscribe = client.subscribe<Data>(payload, {
    next({ data, errors }) {
      if (errors?.[0]) return end(errorOf(errors[0]));
      waiting.push(data as Data);
      if (waiting.length >= HANG_UP_AT) return end();
      if (waiting.length >= PAUSE_AT && socket?.pause) {
        paused = true;
        socket.pause();
      }
      wake();
    },
    error: (errors) => (Array.isArray(errors) ? end(errorOf(errors[0] as ServerError)) : lost("broke")),
    complete: () => lost("carries the subscription no more"),
  });

  const heartbeat = setInterval(() => {
    if (!heard && !paused) return lost("went silent");
    heard = paused;
    if (socket?.readyState === WebSocket.OPEN) socket.send(stringifyMessage({ type: MessageType.Ping }));
  }, heartbeatMs);

  const abort = () => end();
  signal?.addEventListener("abort", abort);
  try {
    while (!signal?.aborted && (waiting.length > 0 || !ended)) {
      if (waiting.length > 0) yield waiting.shift() as Data;
      else {
        if (paused) socket?.resume?.();
        paused = false;
        await new Promise<void>((resolve) => (wake = resolve));
      }
    }
    signal?.throwIfAborted();
    // A failed handshake hides its cause, such as a wrong URL or key. A query shows it.
    if (!opened) await probe();
    if (ended?.error) throw ended.error;
  } finally {
    signal?.removeEventListener("abort", abort);
    end();
  }
}
