import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import type { Follower } from "../feed/follower.ts";
import type { Reply } from "./executor.ts";
import { framesOf } from "./frames.ts";
import type { Rendition } from "./renderer.ts";
import type { Turns } from "./turns.ts";
import type { UnreadBytes } from "./unread.ts";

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

export interface Outlet extends Rendition {
  /** How many of the events wanted may be sent. They count as sent. */
  allow(wanted: number): number | Promise<number>;
  turns: Turns;
  unread: UnreadBytes;
  account: string;
}

const openingOf = (operationId: string) => Buffer.from(`{"id":${JSON.stringify(operationId)},"type":"next","payload":`);

/** Sends the result of a query or a mutation as a graphql-ws `next` message. */
export function sendReply({ socket, stream }: Link, operationId: string, { json, onSent }: Reply): void {
  if (socket.readyState === socket.OPEN) stream.write(framesOf(openingOf(operationId), [json], 0).frames, onSent);
  else onSent();
}

/** Sends a follower's events as graphql-ws `next` messages, a batch per system call, until it is closed. */
export async function deliver(link: Link, subscriptionId: string, follower: Follower, outlet: Outlet): Promise<void> {
  const { socket, stream } = link;
  const { render, eventsAtOnce, allow, turns, unread, account } = outlet;
  const opening = openingOf(subscriptionId);
  const isOver = () => follower.isClosed || socket.readyState !== socket.OPEN;
  for (let batch = await follower.next(); batch; batch = await follower.next()) {
    const { events, view } = batch;
    for (let from = 0; from < events.length && !isOver(); ) {
      const allowed = allow(Math.min(events.length - from, eventsAtOnce));
      const count = typeof allowed === "number" ? allowed : await allowed;
      const part = count === events.length ? batch : { events: events.slice(from, from + count), view };
      const results = await follower.outlast(() => render(part));
      from += count;
      for (let sent = 0; sent < count; ) {
        const turn = turns.take();
        if (turn) await turn;
        if (isOver()) return;
        const { length } = results[sent] as Buffer;
        const isBackedUp = stream.writableNeedDrain && stream.writableLength > MAX_UNSENT_BYTES;
        if (isBackedUp || (length > MAX_UNSENT_BYTES && !unread.hasRoom(account, length))) {
          await (isBackedUp ? drained(link) : unread.nextRelease(account));
          continue;
        }
        const { frames, end } = framesOf(opening, results, sent);
        if (frames.length <= 2 * MAX_UNSENT_BYTES) stream.write(frames);
        else stream.write(frames, unread.hold(account, stream, frames.length));
        sent = end;
      }
    }
  }
}
