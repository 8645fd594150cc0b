import { invalid } from "../errors.ts";

/** Where the server is, and how to call it. */
export interface Endpoint {
  /** Such as `http://localhost:4000/graphql`. A URL with no path gets `/graphql`; in a browser it may be relative. */
  url: string | URL;
  /** An API key. */
  key?: string;
  /** Stops the work. */
  signal?: AbortSignal;
  /** Replaces the global `fetch`, to add a header or a proxy. */
  fetch?: typeof fetch;
  /** How long one HTTP request may take. Two minutes by default. */
  timeoutMs?: number;
}

export function httpUrl({ url }: Endpoint): string {
  const base = globalThis.location?.href;
  const parsed = URL.canParse(url, base) ? new URL(url, base) : undefined;
  if (!parsed || !/^(http|ws)s?:$/.test(parsed.protocol)) {
    throw invalid(`The server's URL must look like http://localhost:4000/graphql; got ${JSON.stringify(url)}.`);
  }
  if (parsed.username || parsed.password) throw invalid("The server's URL must hold no user or password. Pass a key.");
  if (parsed.pathname === "/") parsed.pathname = "/graphql";
  parsed.hash = "";
  return parsed.href.replace(/^ws/, "http");
}

export const socketUrl = (endpoint: Endpoint) => httpUrl(endpoint).replace(/^http/, "ws");

export function credentials({ key }: Endpoint): { authorization?: string } {
  const token = key?.trim();
  if (!token) return {};
  // fetch would refuse such a header too, but with the key in its message.
  if (/[^ -~]/.test(token)) throw invalid("The key holds a character that no key has. Copy it again.");
  return { authorization: `Bearer ${token}` };
}
