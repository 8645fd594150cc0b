import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { messageOf, TidemarkError } from "../../errors.ts";
import { excerpt } from "./reply.ts";
import type { PageRequest } from "./source.ts";

export interface RequestSettings {
  /** For one attempt, up to the last byte of the reply. */
  timeoutMs?: number;
  retries?: number;
  /** The first wait between attempts, which then doubles. */
  backoffMs?: number;
  signal?: AbortSignal;
  onProgress?(message: string): void;
}

const MAX_REPLY_MB = 200;
const MAX_RETRY_AFTER_MS = 15 * 60_000;

class RequestError extends TidemarkError {
  readonly transient: boolean;
  readonly retryAfterMs: number;

  constructor(message: string, transient: boolean, retryAfterMs = 0) {
    super("UNAVAILABLE", message);
    this.transient = transient;
    this.retryAfterMs = retryAfterMs;
  }
}

/** How long the service asked to be left alone. */
export const retryAfterOf = (error: unknown) => (error instanceof RequestError ? error.retryAfterMs : 0);

/** Without the query, which may hold a key: errors are stored and served. */
export const addressOf = (url: URL) => url.origin + url.pathname;

/** Takes only the path and query of a link, so that no reply can send requests or their keys to another host. */
export function urlOf(baseUrl: URL, { path = "", query = {} }: PageRequest): URL {
  const { pathname, searchParams } = new URL(path, baseUrl);
  const url = new URL(baseUrl);
  url.pathname = pathname;
  for (const name of searchParams.keys()) url.searchParams.delete(name);
  for (const [name, value] of searchParams) url.searchParams.append(name, value);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
  return url;
}

function refusal({ status, headers }: Response, body: string, url: URL): RequestError {
  const asked = headers.get("retry-after") ?? "";
  const waitMs = Math.max(0, (/^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now()) || 0);
  const wait = waitMs ? ` and asked for a wait of ${Math.ceil(waitMs / 1000)} s` : "";
  const transient = (status === 408 || status === 429 || status >= 500) && waitMs <= MAX_RETRY_AFTER_MS;
  const message = `${addressOf(url)} answered ${status}${wait}: ${excerpt(body) || "no reason given"}`;
  return new RequestError(message, transient, waitMs);
}

function textOf(response: Response, url: URL): Promise<string> {
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes <= MAX_REPLY_MB * 1e6) return controller.enqueue(chunk);
      throw new RequestError(`${addressOf(url)} sent more than ${MAX_REPLY_MB} MB in one reply.`, false);
    },
  });
  return new Response(response.body?.pipeThrough(limit)).text();
}

async function attempt(url: URL, { body, headers }: PageRequest, { timeoutMs = 60_000, signal }: RequestSettings) {
  const json = body && !(body instanceof FormData) ? JSON.stringify(body) : undefined;
  const timeout = AbortSignal.timeout(timeoutMs);
  let text: string | undefined;
  try {
    const response = await fetch(url, {
      method: body ? "POST" : "GET",
      body: body instanceof FormData ? body : json,
      headers: {
        accept: "application/json",
        "user-agent": "tidemark",
        ...(json && { "content-type": "application/json" }),
        ...headers,
      },
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    text = await textOf(response, url);
    if (!response.ok) throw refusal(response, text, url);
    return JSON.parse(text) as unknown;
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof RequestError) throw error;
    const address = addressOf(url);
    if (text !== undefined) throw new RequestError(`${address} did not send JSON: ${excerpt(text) || "nothing"}`, true);
    if (timeout.aborted) throw new RequestError(`${address} did not answer within ${timeoutMs / 1000} s.`, true);
    const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
    throw new RequestError(`Could not read ${address}: ${cause?.message || cause?.code || messageOf(error)}`, true);
  }
}

/** One reply as parsed JSON, retrying what may pass. */
export function requestJson(url: URL, request: PageRequest, settings: RequestSettings): Promise<unknown> {
  const { retries = 4, backoffMs = 500, signal, onProgress } = settings;
  return pRetry(() => attempt(url, request, settings), {
    retries,
    minTimeout: backoffMs,
    maxTimeout: 60_000,
    randomize: true,
    signal,
    async shouldRetry({ error, attemptNumber }) {
      if (!(error instanceof RequestError && error.transient)) return false;
      onProgress?.(`retry ${attemptNumber} of ${retries}: ${error.message}`);
      await sleep(error.retryAfterMs, undefined, { signal });
      return true;
    },
  });
}
