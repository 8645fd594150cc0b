import type { IncomingMessage } from "node:http";
import type { AuthRequest } from "../access/authenticator.ts";

const KEY_HEADER = /^(authorization|x-api-key)$/i;
const HEADER_VALUE = /^[\t\x20-\xff]+$/;
const BROWSER_SCHEME = /^(basic|digest|negotiate|ntlm) /i;

/** A value that is no text is a wrong key, and not the lack of one. */
function withoutScheme(value: unknown): string | undefined {
  if (value === undefined || value === null || value === "") return undefined;
  return typeof value === "string" ? value.replace(/^Bearer +/i, "").trim() : "";
}

export const keyOfRequest = ({ headers }: IncomingMessage) =>
  withoutScheme(headers.authorization || headers["x-api-key"]);

/**
 * Also makes the parameter a header of the upgrade, for `authenticate`. GraphiQL sends its headers as connection
 * parameters, in the case they were typed in.
 */
export function keyOfConnection(parameters: Record<string, unknown> | undefined, upgrade: IncomingMessage) {
  const [name, value] = Object.entries(parameters ?? {}).find(([name]) => KEY_HEADER.test(name)) ?? [];
  if (name && typeof value === "string" && HEADER_VALUE.test(value)) upgrade.headers[name.toLowerCase()] = value;
  return withoutScheme(value) ?? keyOfRequest(upgrade);
}

/**
 * A browser adds cookies and HTTP authentication whichever page asks, and a proxy may turn those into headers of its own.
 * So of a page that is not trusted, only what it must have set itself is shown.
 */
export function authRequestOf(request: IncomingMessage, isTrusted: boolean): AuthRequest {
  const headers = new Headers();
  for (const [name, values = []] of Object.entries(request.headers)) {
    for (const value of [values].flat()) {
      const isShown = isTrusted ? !name.startsWith(":") : KEY_HEADER.test(name) && !BROWSER_SCHEME.test(value);
      if (isShown) headers.append(name, value);
    }
  }
  return { headers, raw: isTrusted ? request : undefined };
}
