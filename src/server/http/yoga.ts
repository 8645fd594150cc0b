import type { IncomingMessage, ServerResponse } from "node:http";
import type { ExecutionResult, GraphQLError } from "graphql";
import { createYoga, type GraphQLParams, type Plugin } from "graphql-yoga";
import type { Caller } from "../../access/caller.ts";
import { invalid, messageOf } from "../../errors.ts";
import { HUNG_UP } from "../../execution/executor.ts";
import { keyOfRequest } from "../credentials.ts";
import { deliveryOf } from "../delivery.ts";
import type { Node } from "../node.ts";
import { refuseWriteFrom } from "../origin-policy.ts";
import { pluginsOf, runnerFor, withOwnCode } from "../plugins.ts";
import { readJsonBody, withBodyHidden } from "./body.ts";
import { shareWith } from "./cors.ts";
import { badRequest, recoded, withStatus } from "./errors.ts";
import { acceptsEvents, EventStream } from "./event-stream.ts";
import type { Exchange, Progress } from "./exchange.ts";
import { graphiqlOptions, withAdditions } from "./graphiql.ts";
import { PersistedQueries } from "./persisted-queries.ts";
import { responsePlugin } from "./response.ts";

const refusal = (errors: readonly GraphQLError[]): ExecutionResult => ({ errors: errors.map(withStatus) });

/** Stands for a subscription in Yoga's hooks. Its results go straight to the connection. */
const STREAMED: AsyncIterable<never> = { async *[Symbol.asyncIterator]() {} };

/** Yoga speaks GraphQL over HTTP and serves GraphiQL. Operations run on the executor that sockets use too. */
export function createGraphqlHandler(node: Node) {
  const { access, executor, origins } = node;
  const plugins = pluginsOf(node);
  const persisted = new PersistedQueries();
  const publicErrorOf = (error: unknown) => executor.errorsOf(error)[0] as GraphQLError;

  async function admit(exchange: Exchange): Promise<Caller> {
    const { req } = exchange;
    const credentials = origins.credentialsOf(req, keyOfRequest(req));
    const caller = await access.identities.identify(credentials);
    access.rates.take(caller);
    exchange.tidemark.admitted = { caller, credentials };
    return caller;
  }

  function withQuery(sent: GraphQLParams, { tidemark }: Exchange): GraphQLParams {
    const params = persisted.filled(sent);
    tidemark.query = params?.query;
    return params;
  }

  async function readPost(exchange: Exchange): Promise<GraphQLParams> {
    const caller = await admit(exchange);
    // A browser sends the other types across origins without asking first.
    if (!/^application\/json\b/i.test(exchange.req.headers["content-type"] ?? "")) {
      throw badRequest("Send the request as application/json.", { status: 415 });
    }
    try {
      return withQuery((await readJsonBody(exchange.req, caller, access.rates)) as GraphQLParams, exchange);
    } catch (error) {
      const refused = publicErrorOf(error);
      if (refused.extensions.code === "RATE_LIMITED") throw withStatus(refused);
      refused.extensions.http = { status: refused.extensions.code === "TOO_COMPLEX" ? 413 : 400 };
      throw refused;
    }
  }

  async function answer(params: GraphQLParams, exchange: Exchange, request: Request) {
    const { operationName, variables } = params;
    const { req, res, tidemark } = exchange;
    try {
      if (operationName != null && typeof operationName !== "string") {
        return refusal([badRequest("operationName must be a string.", { status: 400 })]);
      }
      const { caller, credentials } = tidemark.admitted as NonNullable<Progress["admitted"]>;
      const runner = await runnerFor(executor, plugins, params, caller, () => Object.assign(exchange, { request }));
      const kind = runner.operation.definition.operation;
      if (kind === "subscription" && !acceptsEvents(req)) {
        throw invalid(
          "Subscriptions need `Accept: text/event-stream`, or a WebSocket with graphql-ws at this same URL.",
        );
      }
      if (kind === "mutation") {
        if (req.method !== "POST") {
          return refusal([badRequest("Send mutations by POST.", { status: 405, headers: { Allow: "POST" } })]);
        }
        refuseWriteFrom(origins.admit(req), caller);
      }
      const call = executor.operations.callOf(runner.operation, variables, caller);
      if (kind === "subscription") {
        const events = new EventStream(node, req, res);
        await events.open(call, credentials, runner);
        tidemark.events = events;
        return STREAMED;
      }
      const cancellation = new AbortController();
      let onClose = () => cancellation.abort(HUNG_UP);
      res.once("close", () => onClose());
      if (req.socket.destroyed) throw HUNG_UP;
      const reply = await runner.run(call, { cancellation, stream: req.socket });
      onClose = reply.onSent;
      tidemark.isFlawless = !reply.hasErrors;
      // Yoga sends a Buffer as it would a string, without measuring and encoding it again.
      return reply.result ?? { data: {}, stringify: () => reply.json as unknown as string };
    } catch (error) {
      return refusal(executor.errorsOf(error));
    }
  }

  const beforePlugins: Plugin<object, Exchange> = {
    // Yoga compares the end of a URL with this. Whoever mounts the handler has done the routing.
    onYogaInit({ yoga }) {
      yoga.graphqlEndpoint = "";
    },
    onParams({ setParamsHandler }) {
      setParamsHandler(({ params, context, request }) => answer(params, context as unknown as Exchange, request));
    },
  };

  const afterPlugins: Plugin<object, Exchange> = {
    onRequestParse({ serverContext, requestParser, setRequestParser }) {
      serverContext.tidemark = {};
      const { method } = serverContext.req;
      if (method === "POST") setRequestParser(() => readPost(serverContext));
      if (method !== "GET" || !requestParser) return;
      setRequestParser(async (request) => {
        await admit(serverContext);
        try {
          return withQuery((await requestParser(request)) as GraphQLParams, serverContext);
        } catch (error) {
          throw badRequest(`variables and extensions must be JSON: ${messageOf(error)}`, { status: 400 });
        }
      });
    },
    onParams({ params, context }) {
      // A plugin that has supplied the query has its own meaning for the hash.
      if (params && params.query === (context as Exchange).tidemark.query) persisted.register(params);
    },
  };

  const yoga = createYoga<Exchange>({
    // Only plugins that ask Yoga itself see this one, and a function costs each request two more hooks.
    schema: plugins ? () => executor.schema : executor.schema,
    plugins: [beforePlugins, ...(plugins?.http ?? []), afterPlugins, responsePlugin],
    // Yoga's health check cannot be turned off, but no URL ends in a space.
    healthCheckEndpoint: " ",
    maskedErrors: { maskError: (error) => recoded(error) ?? withStatus(publicErrorOf(withOwnCode(error))) },
    cors: false,
    landingPage: false,
    logging: false,
    multipart: false,
    maxRequestBodySize: false,
    parserAndValidationCache: false,
    graphiql: () => graphiqlOptions(executor.schema),
    // Several megabytes, which only a browser needs.
    renderGraphiQL: async (options) =>
      withAdditions((await import("@graphql-yoga/render-graphiql")).renderGraphiQL(options), options),
  });

  deliveryOf(node).closers.add(() => yoga.dispose());

  return (req: IncomingMessage, response: ServerResponse) => {
    let otherOrigin: string | undefined;
    try {
      otherOrigin = origins.admit(req);
    } catch (error) {
      const body = JSON.stringify({ errors: executor.errorsOf(error) });
      return void response.writeHead(403, { "content-type": "application/json; charset=utf-8" }).end(body);
    }
    if (otherOrigin && shareWith(otherOrigin, req, response)) return;
    // A shared cache would give one caller's answer to the next. One with an ETag becomes `private`.
    if (req.method === "GET") response.setHeader("cache-control", "no-store");
    return withBodyHidden(req, () => yoga.requestListener(req, response));
  };
}
