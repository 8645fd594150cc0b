import type { DocumentTypeDecoration } from "@graphql-typed-document-node/core";
import { type ErrorCode, messageOf, TidemarkError } from "../errors.ts";
import { credentials, type Endpoint, httpUrl } from "./endpoint.ts";

/** An operation's text: a plain string, or one that GraphQL Code Generator typed with `documentMode: "string"`. */
export type Operation<Result, Variables> = string | (DocumentTypeDecoration<Result, Variables> & { length: number });

export interface ServerError {
  message: string;
  extensions?: Record<string, unknown>;
}

const CODE_OF_GRAPHQL_ERROR: Record<string, ErrorCode> = {
  BAD_REQUEST: "INVALID_PARAMETER",
  GRAPHQL_PARSE_FAILED: "INVALID_PARAMETER",
  GRAPHQL_VALIDATION_FAILED: "INVALID_PARAMETER",
  INTERNAL_SERVER_ERROR: "INTERNAL",
};

const CODE_OF_STATUS: Record<number, ErrorCode> = {
  401: "UNAUTHENTICATED",
  403: "FORBIDDEN",
  408: "UNAVAILABLE",
  429: "RATE_LIMITED",
};

export function errorOf({ message, extensions }: ServerError): TidemarkError {
  const { code = "INVALID_PARAMETER", ...details } = extensions ?? {};
  return new TidemarkError(CODE_OF_GRAPHQL_ERROR[String(code)] ?? (code as ErrorCode), message, details);
}

/** For an answer that is not Tidemark's own, such as a proxy's error page. */
function foreignAnswer(url: string, { status, headers }: Response) {
  const code = CODE_OF_STATUS[status] ?? (status >= 500 ? "UNAVAILABLE" : "INVALID_PARAMETER");
  const advice = code === "INVALID_PARAMETER" ? " Check the URL." : "";
  const retryAfter = Number(headers.get("retry-after"));
  const message = `${url} answered with HTTP ${status} and no GraphQL result.${advice}`;
  return new TidemarkError(code, message, retryAfter > 0 ? { retryAfter } : {});
}

async function post(url: string, endpoint: Endpoint, body: string) {
  const { fetch: send = fetch, signal, timeoutMs = 120_000 } = endpoint;
  const headers = { "content-type": "application/json", accept: "application/json", ...credentials(endpoint) };
  signal?.throwIfAborted();
  // Not AbortSignal.any: on Node 20 it leaks for as long as the caller's signal lives.
  const attempt = new AbortController();
  const abort = () => attempt.abort(new Error(`no answer within ${timeoutMs / 1000} s`));
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener("abort", abort);
  try {
    const response = await send(url, { method: "POST", headers, body, signal: attempt.signal });
    return { response, text: await response.text() };
  } catch (error) {
    signal?.throwIfAborted();
    const cause = (error as { cause?: Error & { code?: string } }).cause;
    throw new TidemarkError(
      "UNAVAILABLE",
      `Cannot reach ${url}: ${cause?.message || cause?.code || messageOf(error)}.`,
    );
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

function resultIn<Data>(text: string): { data?: Data; errors?: ServerError[] } | null {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Sends one query or mutation, once. Every failure but an abort is a `TidemarkError` with a `code`. */
export async function request<Result, Variables = Record<string, unknown>>(
  endpoint: Endpoint,
  operation: Operation<Result, Variables>,
  variables?: NoInfer<Variables>,
): Promise<Result> {
  const url = httpUrl(endpoint);
  const { response, text } = await post(url, endpoint, JSON.stringify({ query: String(operation), variables }));
  const result = resultIn<Result>(text);
  if (result?.errors?.[0]?.message) throw errorOf(result.errors[0]);
  if (!result?.data) throw foreignAnswer(url, response);
  return result.data;
}
