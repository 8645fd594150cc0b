import type { IncomingMessage } from "node:http";

const withoutScheme = (value: unknown) =>
  value === undefined || value === null || value === ""
    ? undefined
    : String(value)
        .replace(/^Bearer +/i, "")
        .trim();

export const keyOfRequest = ({ headers }: IncomingMessage) =>
  withoutScheme(headers.authorization ?? headers["x-api-key"]);

/** GraphiQL sends its headers as connection parameters, in the case they were typed in. */
export function keyOfConnection(parameters: Record<string, unknown> | undefined, upgrade: IncomingMessage) {
  const given = Object.entries(parameters ?? {}).find(([name]) => /^(authorization|x-api-key)$/i.test(name));
  return withoutScheme(given?.[1]) ?? keyOfRequest(upgrade);
}
