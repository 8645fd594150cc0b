import type { IncomingMessage, ServerResponse } from "node:http";
import type { Caller } from "../../access/caller.ts";
import type { Credentials } from "../../access/identities.ts";
import type { EventStream } from "./event-stream.ts";

/** What is known of one request so far. */
export interface Progress {
  /** Known before the body is read. */
  admitted?: { caller: Caller; credentials: Credentials };
  /** As the client sent it, or as its hash names it. A plugin may put another in its place. */
  query?: string;
  events?: EventStream;
  /** Whether the operation gave data and no errors. */
  isFlawless?: boolean;
}

/** Yoga's server context, which plugins see too. */
export interface Exchange {
  req: IncomingMessage;
  res: ServerResponse;
  tidemark: Progress;
}
