import type { Server } from "node:http";
import type { ExecutionArgs } from "graphql";
import { CloseCode } from "graphql-ws";
import { useServer } from "graphql-ws/use/ws";
import { WebSocketServer } from "ws";
import { type Caller, identify } from "../access/caller.ts";
import type { Follower } from "../feed/follower.ts";
import { schema } from "../graphql/schema.ts";
import { keyOfConnection } from "./credentials.ts";
import { deliver } from "./delivery.ts";
import type { Node } from "./node.ts";
import { operationFor } from "./operation.ts";
import { Turns } from "./turns.ts";

const MAX_MESSAGE_BYTES = 16_000_000;
const PING_EVERY_MS = 30_000;

/**
 * graphql-ws runs the protocol, and would serialise every result for every subscriber. So it gets a
 * stream with no results, which only says when the subscription ends, and `deliver` sends the events.
 */
function lifetimeOf(follower: Follower, run: () => Promise<void>): AsyncIterableIterator<never> {
  const ended = { done: true, value: undefined } as const;
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: () =>
      run()
        .finally(() => follower.close())
        .then(() => ended),
    async return() {
      follower.close();
      return ended;
    },
  };
}

/** Serves graphql-ws at /graphql. Gives the function that closes every socket. */
export function serveSockets(server: Server, { db, executor, renderer }: Node): () => Promise<void> {
  const turns = new Turns();
  const sockets = new WebSocketServer({ server, path: "/graphql", maxPayload: MAX_MESSAGE_BYTES });
  // What `onSubscribe` has started travels to graphql-ws's next step as the root value.
  const started = ({ rootValue }: ExecutionArgs) => rootValue as never;
  const { dispose } = useServer<Record<string, unknown>, { caller: Caller }>(
    {
      execute: started,
      subscribe: started,
      onConnect({ connectionParams, extra }) {
        try {
          extra.caller = identify(db.settings, keyOfConnection(connectionParams, extra.request));
        } catch (error) {
          extra.socket.close(CloseCode.Forbidden, `UNAUTHENTICATED: ${executor.errorsOf(error)[0]?.message}`);
          return false;
        }
      },
      async onSubscribe({ extra }, id, { query, operationName, variables }) {
        try {
          const operation = operationFor(query, operationName);
          const call = { operation, variables, caller: extra.caller as Caller };
          const args = { schema, document: operation.document, operationName };
          if (operation.definition.operation !== "subscription")
            return { ...args, rootValue: await executor.run(call) };
          const follower = await executor.follow(call);
          const link = { socket: extra.socket, stream: extra.request.socket };
          const run = () =>
            deliver(link, id, follower, renderer.for(call), turns).catch((error) =>
              Promise.reject(executor.errorsOf(error)[0]),
            );
          return { ...args, rootValue: lifetimeOf(follower, run) };
        } catch (error) {
          return executor.errorsOf(error);
        }
      },
    },
    sockets,
    PING_EVERY_MS,
  );
  return async () => dispose();
}
