import type { IncomingMessage, ServerResponse } from "node:http";
import { hashKey } from "../../access/keys.ts";
import { TidemarkError } from "../../errors.ts";
import { keyOfRequest } from "../credentials.ts";
import type { Node } from "../node.ts";
import type { Drain } from "./drain.ts";
import type { Metrics } from "./metrics.ts";

export const reply = (response: ServerResponse, status: number, text: string, headers = {}) =>
  void response
    .writeHead(status, { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store", ...headers })
    .end(`${text}\n`);

const REFUSALS = {
  401: "Send the server's TIDEMARK_METRICS_KEY or an admin key as `Authorization: Bearer <key>`.",
  429: "This address has sent too many wrong keys. Try again in a minute.",
  503: "The database is unavailable, so only a key from the server's settings works.",
};

export const MONITORING_PATHS = ["/healthz", "/readyz", "/metrics"];

export function createMonitoringHandler({ db, health, access, origins }: Node, metrics: Metrics, drain: Drain) {
  const { metricsKey } = db.settings;
  const metricsHash = metricsKey && hashKey(metricsKey);

  /** The status of a refusal, or undefined. Keys from the settings work while the database is down. */
  async function refusalOf(request: IncomingMessage): Promise<keyof typeof REFUSALS | undefined> {
    const key = keyOfRequest(request);
    if (!key) return 401;
    const credentials = origins.credentialsOf(request, key);
    if (access.wrongKeys.matches(credentials.address, hashKey(key), metricsHash)) return undefined;
    try {
      return (await access.identities.identifyByKey(credentials)).isAdmin ? undefined : 401;
    } catch (error) {
      const code = error instanceof TidemarkError && error.code;
      return code === "UNAUTHENTICATED" ? 401 : code === "RATE_LIMITED" ? 429 : 503;
    }
  }

  return async (path: string, request: IncomingMessage, response: ServerResponse) => {
    if (path === "/healthz") return reply(response, 200, "ok");
    if (path === "/readyz") {
      const problem = await health.problem();
      return reply(response, problem ? 503 : 200, problem ?? "ready");
    }
    const status = await refusalOf(request);
    if (status)
      return reply(response, status, REFUSALS[status], status === 401 ? { "www-authenticate": "Bearer" } : {});
    reply(response, 200, (await metrics.scrape(drain.sockets.size)).trimEnd(), { "content-type": metrics.contentType });
  };
}
