import type { IncomingMessage } from "node:http";

/** A value that is no text is a wrong key, and not the lack of one. */
function withoutScheme(value: unknown): string | undefined {
  if (value === undefined || value === null || value === "") return undefined;
  return typeof value === "string" ? value.replace(/^Bearer +/i, "").trim() : "";
}

export const keyOfRequest = ({ headers }: IncomingMessage) =>
  withoutScheme(headers.authorization || headers["x-api-key"]);

/** GraphiQL sends its headers as connection parameters, in the case they were typed in. */
export function keyOfConnection(parameters: Record<string, unknown> | undefined, upgrade: IncomingMessage) {
  const given = Object.entries(parameters ?? {}).find(([name]) => /^(authorization|x-api-key)$/i.test(name));
  return withoutScheme(given?.[1]) ?? keyOfRequest(upgrade);
}
