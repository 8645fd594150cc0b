import type { IncomingMessage } from "node:http";
import type { ExecutionArgs, GraphQLError } from "graphql";
import { makeServer, type SubscribePayload } from "graphql-ws";
import type { GraphQLParams } from "graphql-yoga";
import { LIMITS, tooComplex } from "../../access/limits.ts";
import { HUNG_UP } from "../../execution/executor.ts";
import type { Call } from "../../execution/operation.ts";
import { keyOfConnection } from "../credentials.ts";
import { deliveryOf } from "../delivery.ts";
import { mostBytesFor } from "../http/body.ts";
import type { Node } from "../node.ts";
import { refuseWriteFrom } from "../origin-policy.ts";
import { pluginsOf, type Runner, runnerFor } from "../plugins.ts";
import type { Session } from "../sessions.ts";
import { lifetimeOf } from "./lifetime.ts";
import { type Link, outletOf, sendReply } from "./outlet.ts";
import { PendingSocketLimiter } from "./pending-sockets.ts";
import { allowMessagesOf, closeWith, connectionOf, createSocketServer, type SocketServer } from "./socket-server.ts";

interface Peer {
  upgrade: IncomingMessage;
  otherOrigin: string | undefined;
  stopPending(): void;
  session?: Session;
  connectionParams?: Record<string, unknown>;
  /** Counted here, because graphql-ws forgets an operation that its client has cancelled while it still runs. */
  operations: number;
}

/** What plugins are told of a socket. As for HTTP, they can read `request.headers`. */
function contextOf({ upgrade, connectionParams }: Peer) {
  const headers = new Headers(upgrade.headers as Record<string, string>);
  return { req: upgrade, request: new Request(`http://localhost${upgrade.url}`, { headers }), connectionParams };
}

/** Serves graphql-ws at /graphql. */
export function serveSockets(node: Node): SocketServer {
  const { access, executor, origins, sessions } = node;
  const delivery = deliveryOf(node);
  const plugins = pluginsOf(node);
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

  function answer(peer: Peer & Link, id: string, call: Call, runner: Runner) {
    const cancellation = new AbortController();
    let isRunning = true;
    async function run() {
      const reply = await runner.run(call, { cancellation, stream: peer.stream }).finally(() => {
        isRunning = false;
      });
      if (cancellation.signal.aborted) reply.onSent();
      else sendReply(peer, id, reply);
    }
    return lifetimeOn(peer, run, () => isRunning && cancellation.abort(HUNG_UP));
  }

  async function subscribe(peer: Peer & Link, id: string, call: Call, runner: Runner) {
    const cancellation = new AbortController();
    const results = await runner.subscribe(call, (final) =>
      executor.subscribe(final, { cancellation }, peer.session as Session),
    );
    const outlet = outletOf(peer, id, call.caller.account, cancellation.signal);
    function stop() {
      cancellation.abort(HUNG_UP);
      results.close();
    }
    return lifetimeOn(peer, () => delivery.deliver(results, outlet), stop);
  }

  async function start(peer: Peer & Link, id: string, payload: SubscribePayload): Promise<ExecutionArgs> {
    const session = peer.session as Session;
    access.rates.take(session.caller, "socket");
    if (peer.operations > LIMITS.operationsPerSocket) {
      throw tooComplex(`A socket runs at most ${LIMITS.operationsPerSocket} subscriptions and queries at a time.`);
    }
    const { operationName, variables } = payload;
    const params = payload as GraphQLParams;
    const runner = await runnerFor(executor, plugins, params, session.caller, () => contextOf(peer));
    const { operation } = runner;
    const kind = operation.definition.operation;
    if (kind === "mutation") refuseWriteFrom(peer.otherOrigin, session.caller);
    const call = executor.operations.callOf(operation, variables, session.caller);
    const args = {
      schema: operation.schema.public,
      document: operation.document,
      operationName: operationName || undefined,
    };
    return {
      ...args,
      rootValue: kind === "subscription" ? await subscribe(peer, id, call, runner) : answer(peer, id, call, runner),
    };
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
        if (plugins) peer.connectionParams = connectionParams;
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

  const server = createSocketServer<Peer>({
    protocol,
    onMessage: ({ session }, bytes) => session && access.rates.chargeForMessage(session.caller, bytes),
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
  return { ...server, close: async () => void (await Promise.all([server.close(), delivery.close()])) };
}
