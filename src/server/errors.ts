import { GraphQLError } from "graphql";
import type { Logger } from "pino";
import { explainFailure, sqlStateOf } from "../db/failures.ts";
import { TidemarkError } from "../errors.ts";

const CANCELLED = "57014";

function rootCause(error: unknown): unknown {
  return error instanceof GraphQLError && error.originalError ? rootCause(error.originalError) : error;
}

/** The error that a caller gets: it has one of Tidemark's codes, and tells nothing of an internal fault. */
export function publicError(error: unknown, log: Logger): GraphQLError {
  const located = error instanceof GraphQLError ? error : undefined;
  const { nodes, source, positions, path } = located ?? {};
  const at = (message: string, extensions: Record<string, unknown>) =>
    new GraphQLError(message, { nodes, source, positions, path, extensions });
  const cause = explainFailure(rootCause(error));
  if (cause instanceof TidemarkError) return at(located && !path ? located.message : cause.message, cause.extensions);
  if (sqlStateOf(cause) === CANCELLED) {
    const advice = "Try again, with a narrower filter or a smaller page if it goes on.";
    return at(`The database took longer than the limit on statement time. ${advice}`, { code: "UNAVAILABLE" });
  }
  // The compiled code finds some faults of arguments only as it runs.
  if (located && !located.originalError && /^Argument "/.test(located.message)) {
    return at(located.message, { code: "INVALID_PARAMETER" });
  }
  // Before execution there is no path, and the fault is the request's.
  if (located && !path) return at(located.message, { code: "INVALID_PARAMETER" });
  log.error({ err: cause, path }, "internal error");
  return at("An internal error occurred. The server's log has the cause.", { code: "UNAVAILABLE" });
}
