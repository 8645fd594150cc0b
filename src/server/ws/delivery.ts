import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import type { Reply } from "../../execution/executor.ts";
import type { ResultStream } from "../../execution/subscription.ts";
import type { UnreadBytes } from "../../execution/unread.ts";
import type { FairScheduler } from "../../runtime/fair-scheduler.ts";
import { framesOf } from "./frames.ts";

/** What a socket may have unsent before its subscriptions wait, and fall behind in the feed instead. */
const MAX_UNSENT_BYTES = 64 * 1024;

export interface Link {
  socket: WebSocket;
  /** The connection under it. */
  stream: Duplex;
}

function drained({ stream }: Link): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      stream.off("drain", done).off("close", done);
      resolve();
    };
    stream.on("drain", done).on("close", done);
  });
}

export interface Outlet {
  /** Aborts when the subscriber wants no more. */
  signal: AbortSignal;
  scheduler: FairScheduler;
  unread: UnreadBytes;
  account: string;
}

const openingOf = (operationId: string) => Buffer.from(`{"id":${JSON.stringify(operationId)},"type":"next","payload":`);

/** Sends the result of a query or a mutation as a graphql-ws `next` message. */
export function sendReply({ socket, stream }: Link, operationId: string, { json, onSent }: Reply): void {
  if (socket.readyState === socket.OPEN) stream.write(framesOf(openingOf(operationId), [json], 0).frames, onSent);
  else onSent();
}

/** Sends a subscription's results as graphql-ws `next` messages, a batch per system call, until it ends. */
export async function deliver(
  link: Link,
  subscriptionId: string,
  results: ResultStream,
  outlet: Outlet,
): Promise<void> {
  const { socket, stream } = link;
  const { signal, scheduler, unread, account } = outlet;
  const opening = openingOf(subscriptionId);
  for (let batch = await results.next(); batch; batch = await results.next()) {
    const { json } = batch;
    for (let sent = 0; sent < json.length; ) {
      const turn = scheduler.take();
      if (turn) await turn;
      if (signal.aborted || socket.readyState !== socket.OPEN) return;
      const { length } = json[sent] as string;
      const isBackedUp = stream.writableNeedDrain && stream.writableLength > MAX_UNSENT_BYTES;
      if (isBackedUp || (length > MAX_UNSENT_BYTES && !unread.hasRoom(account, length))) {
        await (isBackedUp ? drained(link) : unread.nextRelease(account));
        continue;
      }
      const { frames, end } = framesOf(opening, json, sent);
      if (frames.length <= 2 * MAX_UNSENT_BYTES) stream.write(frames);
      else stream.write(frames, unread.hold(account, stream, frames.length));
      sent = end;
    }
  }
}
