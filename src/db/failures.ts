import { invalid, messageOf, TidemarkError } from "../errors.ts";

const LOST_STATE =
  /^(08|57P0|53300$|25P03$|3D000$|ECONN|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|ENOENT)/;
// A request whose caller has hung up can outlast the pools of a node that stops.
const LOST_MESSAGE =
  /^(Connection terminated|Client has encountered a connection error|timeout exceeded when trying|timeout expired|Query read timeout|Cannot use a pool after)/;

// Out of a resource, shutting down, read-only after a failover, refusing this role, or being restored.
const UNFIT_STATE = /^(28|40|53|55P03|57|58|25006|3F000|42P01|CERT_|ERR_(TLS|SSL)_)|SELF_SIGNED|^UNABLE_TO_/;

const OUTAGE = "The database is unavailable. Try again shortly.";

/** By its message, which is all that is left of an error that has been through a GraphQL result. */
export const isOutage = (error: unknown) => messageOf(error) === OUTAGE;

export const sqlStateOf = (error: unknown) => (error as { code?: string } | undefined)?.code ?? "";

/** Whether the state of the database caused a failure, and not a fault of Tidemark's. */
export const isDatabaseUnfit = (error: unknown) => UNFIT_STATE.test(sqlStateOf(error));

/** Turns the database's failures that a user can act on into Tidemark's errors. */
export function explainFailure(error: unknown): unknown {
  if (error instanceof TidemarkError) return error;
  // Raised by Tidemark's own SQL, with a message for users.
  if (sqlStateOf(error) === "TM001") return invalid(messageOf(error));
  if (LOST_STATE.test(sqlStateOf(error)) || LOST_MESSAGE.test(messageOf(error))) {
    const lost = new TidemarkError("UNAVAILABLE", OUTAGE);
    return Object.assign(lost, { cause: error });
  }
  if (sqlStateOf(error) === "40P01") {
    return new TidemarkError(
      "UNAVAILABLE",
      "Another writer held the same records, and nothing was written. Try again.",
    );
  }
  return error;
}
