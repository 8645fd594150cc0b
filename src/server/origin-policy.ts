import type { IncomingMessage } from "node:http";
import ipaddr from "ipaddr.js";
import proxyaddr from "proxy-addr";
import type { Credentials } from "../access/identities.ts";
import { invalid, messageOf, TidemarkError } from "../errors.ts";
import type { Settings } from "../settings.ts";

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

  constructor({ host, allowedOrigins, trustedProxies, anonymousPlan, adminKey }: Settings) {
    this.#isOnLoopback = LOOPBACK.test(host);
    // Wrong keys are throttled by address, and a guesser can have many.
    if (adminKey && adminKey.length < 16 && (!this.#isOnLoopback || trustedProxies)) {
      throw invalid("TIDEMARK_ADMIN_KEY needs at least 16 characters on a public server. Try `openssl rand -hex 24`.");
    }
    this.#origins = allowedOrigins ?? (this.#isOnLoopback ? [] : ["*"]);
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
    if (!origin || hostOf(origin) === host || request.headers["sec-fetch-site"] === "same-origin") return undefined;
    if (this.#isFromProxy(request) && hostOf(origin) === request.headers["x-forwarded-host"]) return undefined;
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
    return { key, isLocal, address: networkOf(claimed && ipaddr.isValid(claimed) ? claimed : peer) };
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

export function refuseWriteFrom(otherOrigin: string | undefined): void {
  if (otherOrigin === undefined) return;
  const message = "A page on another origin cannot write. Send mutations from a server.";
  throw new TidemarkError("FORBIDDEN", message, { feature: "origin" });
}
