import type { LookupAddress } from "node:dns";
import { type ClientRequest, type OutgoingHttpHeaders, request } from "node:http";
import type { LookupFunction } from "node:net";
import { urlToHttpOptions } from "node:url";
import { RequestFilteringHttpAgent, RequestFilteringHttpsAgent } from "request-filtering-agent";
import { retryAfterMs } from "../../runtime/retry-after.ts";
import { type AddressPolicy, NOT_PUBLIC, type Resolve } from "./addresses.ts";

const TIMEOUT_MS = 15_000;
/** Only the status counts. A body is read so that its connection can be used again, which is worth this much. */
const BODY = { bytes: 64 * 1024, ms: 1_000 };
/** Below the 5 s after which many servers close an idle connection. */
const IDLE_MS = 4_000;

/** What came of one request. It holds nothing that the endpoint wrote, which may repeat what it was sent. */
export interface Outcome {
  /** Undefined if no answer came. */
  status?: number;
  /** Undefined after a 2xx. */
  error?: string;
  retryAfterMs?: number;
  /** The endpoint may have closed an idle connection just as it was used again, which is no failure of its own. */
  wasStale?: boolean;
}

/** A url as Node's client takes it. Node copies each key several times a request, so it has no others. */
export function endpointOf(url: string) {
  const { protocol, hostname, port, path, auth } = urlToHttpOptions(new URL(url));
  return { protocol, hostname, port, path, auth };
}

export type Endpoint = ReturnType<typeof endpointOf>;

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "The endpoint refused the connection.",
  ECONNRESET: "The endpoint closed the connection without an answer.",
  EPIPE: "The endpoint closed the connection without an answer.",
  ENOTFOUND: "The endpoint's host name does not exist.",
  EAI_AGAIN: "The endpoint's host name could not be looked up.",
};

/** By its code, because Node's messages name the addresses that a host resolved to. */
const explain = ({ code, message }: NodeJS.ErrnoException) =>
  code ? (CAUSES[code] ?? `The request failed with ${code}.`) : message;

function outcomeOf(status: number, retryAfter: string | undefined): Outcome {
  if (status >= 200 && status < 300) return { status };
  const hint = status >= 300 && status < 400 ? " Redirects are not followed: change the webhook's url." : "";
  return { status, error: `The endpoint answered ${status}.${hint}`, retryAfterMs: retryAfterMs(retryAfter) };
}

const asLookup =
  (resolve: Resolve): LookupFunction =>
  (name, { all }, done) =>
    resolve(name).then(
      (found) => {
        const { address, family } = found[0] as LookupAddress;
        done(null, all ? found : address, family);
      },
      (error) => done(error, []),
    );

/** Posts to endpoints that nobody vouches for. Each new connection's address is checked, and no redirect followed. */
export class HttpClient {
  readonly #agents: { http: RequestFilteringHttpAgent; https: RequestFilteringHttpsAgent };
  readonly #timeoutMs: number;

  constructor(policy: AddressPolicy, resolve: Resolve, timeoutMs = TIMEOUT_MS) {
    const options = {
      keepAlive: true,
      timeout: IDLE_MS,
      lookup: asLookup(resolve),
      // The agents' own list cannot be asked without connecting, so the policy decides here as it does on saving.
      allowPrivateIPAddress: true,
      filter(_: string, { raw }: { raw: string }) {
        if (policy.allows(raw)) return true;
        throw new Error(`The endpoint has ${NOT_PUBLIC}`);
      },
    };
    this.#agents = { http: new RequestFilteringHttpAgent(options), https: new RequestFilteringHttpsAgent(options) };
    this.#timeoutMs = timeoutMs;
  }

  /** Ends within the timeout, whatever the endpoint does. `body` is bytes, in a Latin-1 string. */
  post(endpoint: Endpoint, headers: OutgoingHttpHeaders, body: string): Promise<Outcome> {
    return new Promise((resolve) => {
      let outcome: Outcome | undefined;
      const sent: ClientRequest = request({
        method: "POST",
        agent: endpoint.protocol === "https:" ? this.#agents.https : this.#agents.http,
        headers: { "content-type": "application/json", "user-agent": "Tidemark", ...headers },
        ...endpoint,
      });
      function end(otherwise: Outcome) {
        clearTimeout(timer);
        resolve(outcome ?? otherwise);
      }
      const giveUp = () => {
        end({ error: `The endpoint did not answer within ${this.#timeoutMs / 1000} s.` });
        sent.destroy();
      };
      let timer = setTimeout(giveUp, this.#timeoutMs);
      sent.on("response", (response) => {
        outcome = outcomeOf(response.statusCode as number, response.headers["retry-after"]);
        clearTimeout(timer);
        timer = setTimeout(giveUp, BODY.ms);
        let bytes = 0;
        response.on("data", ({ length }: Buffer) => {
          bytes += length;
          if (bytes > BODY.bytes) giveUp();
        });
      });
      sent.on("error", (error: NodeJS.ErrnoException) =>
        end({ error: explain(error), wasStale: sent.reusedSocket && error.code === "ECONNRESET" }),
      );
      sent.on("close", () => end({ error: CAUSES.ECONNRESET }));
      sent.end(body, "latin1");
    });
  }

  /** Ends every connection, and so every request that is under way. */
  close(): void {
    this.#agents.http.destroy();
    this.#agents.https.destroy();
  }
}
