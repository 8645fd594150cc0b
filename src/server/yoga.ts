import type { IncomingMessage } from "node:http";
import { type ExecutionResult, GraphQLError } from "graphql";
import { createYoga, type GraphQLParams, type Plugin } from "graphql-yoga";
import { identify } from "../access/caller.ts";
import { invalid } from "../errors.ts";
import { schema } from "../graphql/schema.ts";
import { readJsonBody } from "./body.ts";
import { keyOfRequest } from "./credentials.ts";
import { graphiqlOptions } from "./graphiql.ts";
import type { Node } from "./node.ts";
import { operationFor } from "./operation.ts";

const STATUS_BY_CODE: Record<string, number> = { UNAUTHENTICATED: 401, UNAVAILABLE: 503 };

/** The reply to a request that never ran. `spec` lets Yoga answer 200 to clients that accept only plain JSON. */
function refusal(errors: readonly GraphQLError[]): ExecutionResult {
  for (const { extensions } of errors) {
    const status = STATUS_BY_CODE[String(extensions.code)];
    extensions.http ??= status ? { status } : { status: 400, spec: true };
  }
  return { errors };
}

const withHttp = (message: string, http: object) =>
  new GraphQLError(message, { extensions: { code: "INVALID_PARAMETER", http } });

/** Yoga speaks GraphQL over HTTP and serves GraphiQL. Operations run on the executor that sockets use too. */
export function createGraphqlHandler({ db, executor }: Node) {
  async function answer({ query = "", operationName, variables }: GraphQLParams, request: IncomingMessage) {
    try {
      const caller = identify(db.settings, keyOfRequest(request));
      const operation = operationFor(query, operationName);
      const kind = operation.definition.operation;
      if (kind === "subscription")
        throw invalid("Subscriptions run over WebSocket, with graphql-ws, at this same URL.");
      if (kind === "mutation" && request.method !== "POST") {
        return refusal([withHttp("Send mutations by POST.", { status: 405, headers: { Allow: "POST" } })]);
      }
      const result = await executor.run({ operation, variables, caller });
      return "data" in result ? result : refusal(result.errors ?? []);
    } catch (error) {
      return refusal(executor.errorsOf(error));
    }
  }

  const plugin: Plugin<object, { req: IncomingMessage }> = {
    onRequestParse({ serverContext: { req }, setRequestParser }) {
      if (req.method !== "POST") return;
      setRequestParser(async () => {
        // A browser sends the other types across origins without asking first.
        if (!/^application\/json\b/i.test(req.headers["content-type"] ?? "")) {
          throw withHttp("Send the request as application/json.", { status: 415 });
        }
        const body = await readJsonBody(req).catch((error) => {
          const [refused] = executor.errorsOf(error) as [GraphQLError];
          refused.extensions.http = { status: refused.extensions.code === "TOO_COMPLEX" ? 413 : 400 };
          throw refused;
        });
        return body as GraphQLParams;
      });
    },
    onParams({ setParamsHandler }) {
      setParamsHandler(({ params, context }) => answer(params, (context as unknown as { req: IncomingMessage }).req));
    },
  };

  return createYoga<{ req: IncomingMessage }>({
    schema,
    plugins: [plugin],
    cors: false,
    landingPage: false,
    logging: false,
    multipart: false,
    maxRequestBodySize: false,
    parserAndValidationCache: false,
    graphiql: graphiqlOptions,
    // Several megabytes, which only a browser needs.
    renderGraphiQL: async (options) => (await import("@graphql-yoga/render-graphiql")).renderGraphiQL(options),
  });
}
