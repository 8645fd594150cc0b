import type { IncomingMessage, ServerResponse } from "node:http";
import type { ExecutionResult, GraphQLError } from "graphql";
import { createYoga, type GraphQLParams, type Plugin } from "graphql-yoga";
import type { Caller } from "../../access/caller.ts";
import { invalid, messageOf } from "../../errors.ts";
import { HUNG_UP } from "../../execution/executor.ts";
import { keyOfRequest } from "../credentials.ts";
import type { Node } from "../node.ts";
import { refuseWriteFrom } from "../origin-policy.ts";
import { readJsonBody } from "./body.ts";
import { shareWith } from "./cors.ts";
import { badRequest, recoded, withStatus } from "./errors.ts";
import { graphiqlOptions, STEADY_TABS } from "./graphiql.ts";

interface Exchange {
  req: IncomingMessage;
  res: ServerResponse;
  /** Known before the body is read. */
  caller?: Caller;
}

const refusal = (errors: readonly GraphQLError[]): ExecutionResult => ({ errors: errors.map(withStatus) });

/** Yoga speaks GraphQL over HTTP and serves GraphiQL. Operations run on the executor that sockets use too. */
export function createGraphqlHandler({ access, executor, origins }: Node) {
  const publicErrorOf = (error: unknown) => executor.errorsOf(error)[0] as GraphQLError;

  async function admit(exchange: Exchange): Promise<Caller> {
    const { req } = exchange;
    const caller = await access.identities.identify(origins.credentialsOf(req, keyOfRequest(req)));
    access.rates.take(caller);
    exchange.caller = caller;
    return caller;
  }

  async function readPost(exchange: Exchange): Promise<GraphQLParams> {
    const caller = await admit(exchange);
    // A browser sends the other types across origins without asking first.
    if (!/^application\/json\b/i.test(exchange.req.headers["content-type"] ?? "")) {
      throw badRequest("Send the request as application/json.", { status: 415 });
    }
    try {
      return (await readJsonBody(exchange.req, caller, access.rates)) as GraphQLParams;
    } catch (error) {
      const refused = publicErrorOf(error);
      if (refused.extensions.code === "RATE_LIMITED") throw withStatus(refused);
      refused.extensions.http = { status: refused.extensions.code === "TOO_COMPLEX" ? 413 : 400 };
      throw refused;
    }
  }

  async function answer({ query = "", operationName, variables }: GraphQLParams, exchange: Exchange) {
    try {
      if (operationName != null && typeof operationName !== "string") {
        return refusal([badRequest("operationName must be a string.", { status: 400 })]);
      }
      const caller = exchange.caller as Caller;
      const operation = executor.operations.find(query, operationName, caller);
      const kind = operation.definition.operation;
      if (kind === "subscription")
        throw invalid("Subscriptions run over WebSocket, with graphql-ws, at this same URL.");
      if (kind === "mutation") {
        if (exchange.req.method !== "POST") {
          return refusal([badRequest("Send mutations by POST.", { status: 405, headers: { Allow: "POST" } })]);
        }
        refuseWriteFrom(origins.admit(exchange.req));
      }
      const { req, res } = exchange;
      const cancellation = new AbortController();
      let onClose = () => cancellation.abort(HUNG_UP);
      res.once("close", () => onClose());
      if (req.socket.destroyed) throw HUNG_UP;
      const { json, onSent } = await executor.run(executor.operations.callOf(operation, variables, caller), {
        cancellation,
        stream: req.socket,
      });
      onClose = onSent;
      // Yoga sends a Buffer as it would a string, without measuring and encoding it again.
      return { data: {}, stringify: () => json as unknown as string };
    } catch (error) {
      return refusal(executor.errorsOf(error));
    }
  }

  const plugin: Plugin<object, Exchange> = {
    onRequestParse({ serverContext, requestParser, setRequestParser }) {
      const { method } = serverContext.req;
      if (method === "POST") setRequestParser(() => readPost(serverContext));
      if (method !== "GET" || !requestParser) return;
      setRequestParser(async (request) => {
        await admit(serverContext);
        try {
          return await requestParser(request);
        } catch (error) {
          throw badRequest(`variables and extensions must be JSON: ${messageOf(error)}`, { status: 400 });
        }
      });
    },
    onParams({ setParamsHandler }) {
      setParamsHandler(({ params, context }) => answer(params, context as unknown as Exchange));
    },
  };

  const yoga = createYoga<Exchange>({
    schema: executor.schema,
    plugins: [plugin],
    maskedErrors: { maskError: (error) => recoded(error) ?? withStatus(publicErrorOf(error)) },
    cors: false,
    landingPage: false,
    logging: false,
    multipart: false,
    maxRequestBodySize: false,
    parserAndValidationCache: false,
    graphiql: graphiqlOptions,
    // Several megabytes, which only a browser needs.
    renderGraphiQL: async (options) =>
      (await import("@graphql-yoga/render-graphiql")).renderGraphiQL(options) + STEADY_TABS,
  });

  return (req: IncomingMessage, response: ServerResponse) => {
    let otherOrigin: string | undefined;
    try {
      otherOrigin = origins.admit(req);
    } catch (error) {
      const body = JSON.stringify({ errors: executor.errorsOf(error) });
      return void response.writeHead(403, { "content-type": "application/json; charset=utf-8" }).end(body);
    }
    if (otherOrigin && shareWith(otherOrigin, req, response)) return;
    // A shared cache would give one caller's answer to the next.
    if (req.method === "GET") response.setHeader("cache-control", "no-store");
    return yoga.requestListener(req, response);
  };
}
