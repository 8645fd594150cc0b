import type { IncomingMessage } from "node:http";
import ipaddr from "ipaddr.js";
import proxyaddr from "proxy-addr";
import type { Caller } from "../access/caller.ts";
import type { Credentials } from "../access/identities.ts";
import { invalid, messageOf, TidemarkError } from "../errors.ts";
import type { Settings } from "../settings.ts";
import { authRequestOf } from "./credentials.ts";

const LOOPBACK = /^(localhost|(::ffff:)?127(\.\d{1,3}){3}|::1)$/i;
/** Names that nobody else's DNS answers for. */
const LOCAL_HOST = /^(([\w-]+\.)*localhost\.?|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;
const FORWARDING = /^(forwarded|via|x-forwarded-.*|x-real-ip|.*-(client|connecting)-ip)$/;

/** A proxy that adds no header may still give itself away by speaking HTTP/1.0, as no browser does. */
function isForwarded({ headers, httpVersion }: IncomingMessage): boolean {
  for (const name in headers) if (FORWARDING.test(name)) return true;
  return httpVersion === "1.0";
}

/** Whoever has one IPv6 address has the whole /64. */
function networkOf(address: string): string {
  if (!address.includes(":") || !ipaddr.isValid(address)) return address;
  const parsed = ipaddr.process(address);
  return "parts" in parsed ? `${new ipaddr.IPv6([...parsed.parts.slice(0, 4), 0, 0, 0, 0])}/64` : String(parsed);
}

const hostOf = (origin: string) => origin.replace(/^https?:\/\//, "");

/** Judges where a request or a socket's upgrade comes from: which address, which web page, and by which name. */
export class OriginPolicy {
  readonly #isOnLoopback: boolean;
  readonly #origins: string[];
  readonly #trusts: ((address: string, hop: number) => boolean) | undefined;
  readonly #anonymousPlan: string | undefined;

  /** A mounted server cannot know what its host listens on, so it takes itself to be public. */
  constructor(
    { host, allowedOrigins, trustedProxies, anonymousPlan, adminKey, jwtSecret }: Settings,
    isMounted = false,
  ) {
    this.#isOnLoopback = !isMounted && LOOPBACK.test(host);
    const isPublic = !this.#isOnLoopback || trustedProxies;
    // Wrong keys are throttled by address, and a guesser can have many.
    if (adminKey && adminKey.length < 16 && isPublic) {
      throw invalid("TIDEMARK_ADMIN_KEY needs at least 16 characters on a public server. Try `openssl rand -hex 24`.");
    }
    // Whoever has one token can guess its secret offline.
    if (jwtSecret && jwtSecret.length < 32 && isPublic) {
      throw invalid("TIDEMARK_JWT_SECRET needs at least 32 characters on a public server. Try `openssl rand -hex 32`.");
    }
    this.#origins = allowedOrigins ?? (this.#isOnLoopback || isMounted ? [] : ["*"]);
    this.#anonymousPlan = anonymousPlan;
    try {
      this.#trusts = trustedProxies && proxyaddr.compile(trustedProxies);
    } catch (error) {
      throw invalid(`TIDEMARK_TRUSTED_PROXY takes addresses, subnets, loopback or uniquelocal (${messageOf(error)}).`);
    }
  }

  /** For the start-up line. */
  get anonymousAccess(): string {
    const plan = this.#anonymousPlan;
    if (plan === "none") return "nothing (TIDEMARK_ANONYMOUS_PLAN is none)";
    if (plan || !this.#servesLocals) return `the plan ${plan ?? "free"}, limited by address`;
    return "every read feature, unlimited, for direct callers; the plan free for forwarded requests";
  }

  /** Refuses a page that may not read. Gives the origin of one that may, unless it is the server's own. */
  admit(request: IncomingMessage): string | undefined {
    const { origin, host } = request.headers;
    if (host && !this.#answersTo(host, request)) {
      throw new TidemarkError(
        "FORBIDDEN",
        "This server listens on loopback, and answers to no other name. Behind a proxy, set TIDEMARK_TRUSTED_PROXY.",
        { feature: "host" },
      );
    }
    if (!origin || this.#isOwn(origin, request)) return undefined;
    if (this.#origins.includes("*") || this.#origins.includes(origin)) return origin;
    throw new TidemarkError(
      "FORBIDDEN",
      "Pages on this origin may not use this server. To let them read, add it to TIDEMARK_ALLOWED_ORIGINS.",
      { feature: "origin" },
    );
  }

  credentialsOf(request: IncomingMessage, key: string | undefined): Credentials {
    const peer = request.socket.remoteAddress ?? "";
    const isLocal =
      key === undefined &&
      this.#servesLocals &&
      LOCAL_HOST.test(request.headers.host ?? "") &&
      !isForwarded(request) &&
      LOOPBACK.test(peer);
    // Some proxies add the client's port.
    const claimed =
      this.#trusts && proxyaddr(request, this.#trusts)?.replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, "$1$3");
    const address = networkOf(claimed && ipaddr.isValid(claimed) ? claimed : peer);
    return { key, isLocal, address, readRequest: () => authRequestOf(request, this.#isTrustedWithCookies(request)) };
  }

  #isOwn(origin: string, request: IncomingMessage): boolean {
    const { headers } = request;
    if (hostOf(origin) === headers.host || headers["sec-fetch-site"] === "same-origin") return true;
    return this.#isFromProxy(request) && hostOf(origin) === headers["x-forwarded-host"];
  }

  /** `*` lets any page read, but not as the user who visits it. An image or a link on another site sends no Origin. */
  #isTrustedWithCookies(request: IncomingMessage): boolean {
    const { origin, "sec-fetch-site": site } = request.headers;
    if (origin) return this.#isOwn(origin, request) || this.#origins.includes(origin);
    return site !== "cross-site" && site !== "same-site";
  }

  /** A proxy on this machine cannot be told from a direct caller for certain. */
  get #servesLocals(): boolean {
    return this.#isOnLoopback && !this.#trusts;
  }

  /** A page that rebinds its own name to 127.0.0.1 is on the same origin as the server. Only `Host` shows it. */
  #answersTo(host: string, request: IncomingMessage): boolean {
    if (!this.#isOnLoopback || LOCAL_HOST.test(host) || this.#isFromProxy(request)) return true;
    if (this.#origins.some((origin) => origin === "*" || hostOf(origin) === host)) return true;
    // A page can fake a proxy's headers, but cannot leave Origin out of a POST or an upgrade.
    const { method, headers } = request;
    return isForwarded(request) && !headers.origin && (method === "POST" || !!headers.upgrade);
  }

  #isFromProxy({ socket }: IncomingMessage): boolean {
    return this.#trusts?.(socket.remoteAddress ?? "", 0) ?? false;
  }
}

/** An admin key has no place in another origin's page. Its users may run the mutations that an application adds. */
export function refuseWriteFrom(otherOrigin: string | undefined, { isAdmin }: Caller): void {
  if (otherOrigin === undefined || !isAdmin) return;
  const message = "A page on another origin cannot write with an admin key. Send such mutations from a server.";
  throw new TidemarkError("FORBIDDEN", message, { feature: "origin" });
}
