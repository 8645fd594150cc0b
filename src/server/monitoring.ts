import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { TidemarkError } from "../errors.ts";
import { keyOfRequest } from "./credentials.ts";
import type { Drain } from "./drain.ts";
import type { Metrics } from "./metrics.ts";
import type { Node } from "./node.ts";

const reply = (response: ServerResponse, status: number, text: string, headers = {}) =>
  void response
    .writeHead(status, { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store", ...headers })
    .end(`${text}\n`);

const digestOf = (key: string) => hash("sha256", key, "buffer");

/** Answers every path but the API's. */
export function createMonitoringHandler({ db, health, access, perimeter }: Node, metrics: Metrics, drain: Drain) {
  // Keys from the settings come first, because metrics matter most when the database is down.
  const digests = [db.settings.metricsKey, db.settings.adminKey].flatMap((key) => (key ? [digestOf(key)] : []));

  async function mayScrape(request: IncomingMessage): Promise<boolean> {
    const key = keyOfRequest(request);
    if (!key) return false;
    if (digests.some((digest) => timingSafeEqual(digest, digestOf(key)))) return true;
    try {
      return (await access.identities.identify(perimeter.credentialsOf(request, key))).isAdmin;
    } catch (error) {
      if (error instanceof TidemarkError && error.code === "UNAUTHENTICATED") return false;
      throw error;
    }
  }

  return async (path: string | undefined, request: IncomingMessage, response: ServerResponse) => {
    if (path === "/healthz") return reply(response, 200, "ok");
    if (path === "/readyz") {
      const problem = await health.problem();
      return reply(response, problem ? 503 : 200, problem ?? "ready");
    }
    if (path !== "/metrics") return reply(response, 404, "Not found. The API is at /graphql.");
    const isAllowed = await mayScrape(request).catch(() => undefined);
    if (isAllowed === undefined) {
      return reply(response, 503, "The database is unavailable, so only a key from the server's settings works.");
    }
    if (!isAllowed) {
      const advice = "Send the server's TIDEMARK_METRICS_KEY or an admin key as `Authorization: Bearer <key>`.";
      return reply(response, 401, advice, { "www-authenticate": "Bearer" });
    }
    reply(response, 200, (await metrics.scrape(drain.sockets.size)).trimEnd(), { "content-type": metrics.contentType });
  };
}
