export type ErrorCode =
  | "INVALID_PARAMETER"
  | "INVALID_CURSOR"
  | "RESYNC_REQUIRED"
  | "UNAUTHENTICATED"
  | "FORBIDDEN"
  | "RATE_LIMITED"
  | "QUOTA_EXCEEDED"
  | "TOO_COMPLEX"
  | "UNAVAILABLE"
  | "INTERNAL";

/** An error whose message is meant for the user. Every other error is masked by the API. */
export class TidemarkError extends Error {
  override readonly name = "TidemarkError";
  readonly code: ErrorCode;
  /** Served as the GraphQL error's `extensions`. */
  readonly extensions: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, details: Record<string, unknown> = {}) {
    super(message);
    this.code = code;
    this.extensions = { code, ...details };
  }
}

export const invalid = (message: string) => new TidemarkError("INVALID_PARAMETER", message);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** For `.catch`: swallows the given system errors and no others. */
export const ignoring =
  (...codes: string[]) =>
  (error: { code?: string }) => {
    if (!codes.includes(error.code ?? "")) throw error;
    return undefined;
  };
