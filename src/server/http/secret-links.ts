// Answers the addresses that a secret opens. They take no key or cookie, so it does not matter which page asks.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { GraphQLError } from "graphql";
import type { Link } from "../../alerts/news/urls.ts";
import { HUNG_UP } from "../../execution/executor.ts";
import type { Node } from "../node.ts";
import { recoded, withStatus } from "./errors.ts";
import { serveMailPage } from "./mail-pages.ts";

const HEADERS = {
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-robots-tag": "noindex",
};

const sendText = (response: ServerResponse, status: number, text: string, headers = {}) =>
  void response.writeHead(status, { "content-type": "text/plain; charset=utf-8", ...headers }).end(`${text}\n`);

function sendRefusal({ executor }: Node, response: ServerResponse, thrown: unknown): void {
  const error = recoded(thrown) ?? (executor.errorsOf(thrown)[0] as GraphQLError);
  const { status, headers } = withStatus(error).extensions.http as { status: number; headers?: object };
  // After a 401, a calendar would ask its user for a password.
  sendText(response, status === 401 ? 403 : status, error.message, headers);
}

export async function serveSecretLink(
  node: Node,
  { kind, secret }: Link,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const isPage = kind === "confirm" || kind === "unsubscribe";
  const methods = isPage ? ["GET", "HEAD", "POST"] : ["GET", "HEAD"];
  for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
  if (!methods.includes(request.method ?? ""))
    return sendText(response, 405, "Use GET.", { allow: methods.join(", ") });
  try {
    if (isPage) return await serveMailPage(node.db, { kind, secret }, request, response);
    const { serveFeed } = await import("./search-feeds.ts");
    if (!(await serveFeed(node, kind, secret, request, response)))
      sendText(response, 404, "This address has been renewed, or its saved search deleted.");
  } catch (thrown) {
    if (thrown !== HUNG_UP && !response.headersSent) sendRefusal(node, response, thrown);
  }
}
