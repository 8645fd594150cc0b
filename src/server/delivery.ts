import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import type { Batch, Follower } from "../feed/follower.ts";
import type { Turns } from "./turns.ts";

/** What a socket may have unsent before its subscriptions wait, and fall behind in the feed instead. */
const MAX_UNSENT_BYTES = 64 * 1024;
const CLOSING_BRACE = Buffer.from("}");
const AS_TEXT = { binary: false };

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

/** Sends a follower's events as graphql-ws `next` messages, a batch per system call, until it is closed. */
export async function deliver(
  link: Link,
  subscriptionId: string,
  follower: Follower,
  render: (batch: Batch) => Buffer[] | Promise<Buffer[]>,
  turns: Turns,
): Promise<void> {
  const { socket, stream } = link;
  const opening = Buffer.from(`{"id":${JSON.stringify(subscriptionId)},"type":"next","payload":`);
  for (let batch = await follower.next(); batch; batch = await follower.next()) {
    const results = await render(batch);
    for (let sent = 0; sent < results.length; ) {
      if (stream.writableNeedDrain && stream.writableLength > MAX_UNSENT_BYTES) await drained(link);
      const turn = turns.take();
      if (turn) await turn;
      if (follower.isClosed || socket.readyState !== socket.OPEN) return;
      stream.cork();
      do socket.send(Buffer.concat([opening, results[sent++] as Buffer, CLOSING_BRACE]), AS_TEXT);
      while (sent < results.length && stream.writableLength <= MAX_UNSENT_BYTES);
      stream.uncork();
    }
  }
}
