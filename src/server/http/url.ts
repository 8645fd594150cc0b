import type { IncomingMessage } from "node:http";

/** Express and Connect take the prefix of a mount off `url`. */
export const wholeUrlOf = (request: IncomingMessage & { originalUrl?: string }) =>
  request.originalUrl ?? request.url ?? "";
