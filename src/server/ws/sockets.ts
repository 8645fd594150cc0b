import type { IncomingMessage } from "node:http";
import type { ExecutionArgs, GraphQLError } from "graphql";
import { makeServer, type SubscribePayload } from "graphql-ws";
import { LIMITS, tooComplex } from "../../access/limits.ts";
import { HUNG_UP } from "../../execution/executor.ts";
import type { Call } from "../../execution/operation.ts";
import { FairScheduler } from "../../runtime/fair-scheduler.ts";
import { keyOfConnection } from "../credentials.ts";
import { mostBytesFor } from "../http/body.ts";
import type { Node } from "../node.ts";
import { refuseWriteFrom } from "../origin-policy.ts";
import type { Session } from "../sessions.ts";
import { deliver, type Link, sendReply } from "./delivery.ts";
import { lifetimeOf } from "./lifetime.ts";
import { PendingSocketLimiter } from "./pending-sockets.ts";
import { allowMessagesOf, closeWith, connectionOf, createSocketServer, type SocketServer } from "./socket-server.ts";

/** What all subscribers together get of one turn of the event loop, so that HTTP answers while thousands catch up. */
const SLICE_MS = 8;

interface Peer {
  upgrade: IncomingMessage;
  otherOrigin: string | undefined;
  stopPending(): void;
  session?: Session;
  /** Counted here, because graphql-ws forgets an operation that its client has cancelled while it still runs. */
  operations: number;
}

/** Serves graphql-ws at /graphql. */
export function serveSockets(node: Node): SocketServer {
  const { access, executor, origins, sessions } = node;
  const scheduler = new FairScheduler(SLICE_MS);
  const pendingSockets = new PendingSocketLimiter();
  const publicErrorOf = (error: unknown) => executor.errorsOf(error)[0] as GraphQLError;

  function lifetimeOn(peer: Peer, run: () => Promise<void>, stop: () => void) {
    peer.operations++;
    return lifetimeOf(
      () => run().catch((error) => Promise.reject(publicErrorOf(error))),
      () => {
        peer.operations--;
        stop();
      },
    );
  }

  function answer(peer: Peer & Link, id: string, call: Call) {
    const cancellation = new AbortController();
    let isRunning = true;
    async function run() {
      const reply = await executor.run(call, { cancellation, stream: peer.stream }).finally(() => {
        isRunning = false;
      });
      if (cancellation.signal.aborted) reply.onSent();
      else sendReply(peer, id, reply);
    }
    return lifetimeOn(peer, run, () => isRunning && cancellation.abort(HUNG_UP));
  }

  async function subscribe(peer: Peer & Link, id: string, call: Call) {
    const cancellation = new AbortController();
    const results = await executor.subscribe(call, { cancellation, stream: peer.stream }, peer.session as Session);
    const outlet = { scheduler, unread: executor.unread, account: call.caller.account, signal: cancellation.signal };
    function stop() {
      cancellation.abort(HUNG_UP);
      results.close();
    }
    return lifetimeOn(peer, () => deliver(peer, id, results, outlet), stop);
  }

  async function start(peer: Peer & Link, id: string, payload: SubscribePayload): Promise<ExecutionArgs> {
    const session = peer.session as Session;
    access.rates.take(session.caller);
    if (peer.operations > LIMITS.operationsPerSocket) {
      throw tooComplex(`A socket runs at most ${LIMITS.operationsPerSocket} subscriptions and queries at a time.`);
    }
    const { query, operationName, variables } = payload;
    const operation = executor.operations.find(query, operationName, session.caller);
    const kind = operation.definition.operation;
    if (kind === "mutation") refuseWriteFrom(peer.otherOrigin);
    const call = executor.operations.callOf(operation, variables, session.caller);
    const args = { schema: executor.schema, document: operation.document, operationName: operationName || undefined };
    return { ...args, rootValue: kind === "subscription" ? await subscribe(peer, id, call) : answer(peer, id, call) };
  }

  // What `onSubscribe` has started travels to graphql-ws's next step as the root value.
  const started = ({ rootValue }: ExecutionArgs) => rootValue as never;
  const protocol = makeServer<Record<string, unknown>, Peer & Link>({
    execute: started,
    subscribe: started,
    connectionInitWaitTimeout: LIMITS.authenticationMs,
    async onConnect({ connectionParams, extra: peer }) {
      try {
        const credentials = origins.credentialsOf(peer.upgrade, keyOfConnection(connectionParams, peer.upgrade));
        peer.session = await sessions.join(connectionOf(peer.socket), credentials);
        peer.stopPending();
        allowMessagesOf(peer.socket, mostBytesFor(peer.session.caller));
      } catch (error) {
        const { extensions, message } = publicErrorOf(error);
        closeWith(peer.socket, { code: extensions.code, message });
        return false;
      }
    },
    async onSubscribe({ extra: peer }, id, payload) {
      peer.operations++;
      try {
        return await start(peer, id, payload);
      } catch (error) {
        return executor.errorsOf(error);
      } finally {
        peer.operations--;
      }
    },
  });

  return createSocketServer<Peer>({
    protocol,
    onMessage: ({ session }, bytes) =>
      session && access.rates.charge(session.caller, Math.floor(bytes / LIMITS.bytesPerRequest)),
    admit: (upgrade) => ({
      upgrade,
      otherOrigin: origins.admit(upgrade),
      stopPending: pendingSockets.enter(upgrade.socket, origins.credentialsOf(upgrade, undefined)),
      operations: 0,
    }),
    refusalOf(thrown) {
      const error = publicErrorOf(thrown);
      return { status: error.extensions.code === "FORBIDDEN" ? 403 : 429, body: JSON.stringify({ errors: [error] }) };
    },
  });
}
