import { randomBytes } from "node:crypto";
import { PothosValidationError } from "@pothos/core";
import { GraphQLError } from "graphql";
import type { Logger } from "pino";
import { explainFailure, isDatabaseUnfit, sqlStateOf } from "../db/failures.ts";
import { TidemarkError } from "../errors.ts";

const CANCELLED = "57014";

/** A request that is refused before it runs. */
export class InvalidOperation extends Error {
  readonly errors: readonly GraphQLError[];

  constructor(errors: readonly GraphQLError[]) {
    super(errors[0]?.message);
    this.errors = errors;
  }
}

class PublicError extends GraphQLError {}

function rootCause(error: unknown): unknown {
  return error instanceof GraphQLError && error.originalError ? rootCause(error.originalError) : error;
}

/** An error from inside an item is wrapped in that of the field which gave the item. */
function innermost(error: GraphQLError): GraphQLError {
  const { originalError } = error;
  return originalError instanceof GraphQLError && originalError.path ? innermost(originalError) : error;
}

/** The error that a caller gets: it has one of Tidemark's codes, and tells nothing of an internal fault. */
export function publicError(error: unknown, log: Logger): GraphQLError {
  if (error instanceof PublicError) return error;
  const located = error instanceof GraphQLError ? innermost(error) : undefined;
  const { nodes, source, positions, path } = located ?? {};
  const at = (message: string, extensions: Record<string, unknown>) =>
    new PublicError(message, { nodes, source, positions, path, extensions });
  const cause = explainFailure(rootCause(error));
  if (cause instanceof TidemarkError) return at(located && !path ? located.message : cause.message, cause.extensions);
  if (cause instanceof PothosValidationError) return at(cause.message, { code: "INVALID_PARAMETER" });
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
  const errorId = randomBytes(6).toString("hex");
  const [code, what] = isDatabaseUnfit(cause)
    ? ["UNAVAILABLE", "The database cannot serve this now."]
    : ["INTERNAL", "An internal error occurred."];
  log.error({ err: cause, path, errorId }, code === "INTERNAL" ? "internal error" : "database error");
  return at(`${what} The server's log has the cause, under the id ${errorId}.`, { code, errorId });
}
