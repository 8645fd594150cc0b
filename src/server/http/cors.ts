import type { IncomingMessage, ServerResponse } from "node:http";

/** Lets a page on an admitted origin read the reply. True if the request was a preflight, and is answered. */
export function shareWith(origin: string, request: IncomingMessage, response: ServerResponse): boolean {
  response.setHeader("access-control-allow-origin", origin);
  response.setHeader("access-control-expose-headers", "etag, retry-after");
  response.setHeader("vary", "origin");
  if (request.method !== "OPTIONS") return false;
  response.setHeader("access-control-allow-methods", "GET, POST");
  response.setHeader("access-control-allow-headers", request.headers["access-control-request-headers"] ?? "");
  response.setHeader("access-control-max-age", "7200");
  response.writeHead(204).end();
  return true;
}
