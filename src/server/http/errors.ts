import { GraphQLError } from "graphql";

const STATUS_BY_CODE: Record<string, number> = {
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  RATE_LIMITED: 429,
  QUOTA_EXCEEDED: 429,
  INTERNAL: 500,
  UNAVAILABLE: 503,
};

/**
 * Gives the error of a request that never ran its HTTP status and headers. `spec` lets Yoga answer 200 to clients
 * that accept only plain JSON.
 */
export function withStatus(error: GraphQLError): GraphQLError {
  const { extensions } = error;
  const status = STATUS_BY_CODE[String(extensions.code)];
  const headers = {
    ...(extensions.retryAfter ? { "Retry-After": String(extensions.retryAfter) } : {}),
    ...(status === 401 ? { "WWW-Authenticate": "Bearer" } : {}),
  };
  extensions.http ??= status ? { status, headers } : { status: 400, spec: true };
  return error;
}

export const badRequest = (message: string, http: object) =>
  new GraphQLError(message, { extensions: { code: "INVALID_PARAMETER", http } });

/** An error that has its status already, as Yoga's own do, with one of Tidemark's codes. */
export function recoded(error: unknown): GraphQLError | undefined {
  if (!(error instanceof GraphQLError) || !error.extensions.http) return undefined;
  return error.extensions.code === "BAD_REQUEST" ? badRequest(error.message, error.extensions.http) : error;
}
