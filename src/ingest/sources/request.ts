import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { messageOf, TidemarkError } from "../../errors.ts";
import { retryAfterMs } from "../../runtime/retry-after.ts";
import { excerpt } from "./reply.ts";
import { parseReply } from "./reply-text.ts";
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

export class RequestError extends TidemarkError {
  readonly transient: boolean;
  readonly retryAfterMs: number;
  /** Undefined if no whole reply came. */
  readonly reply: { status: number; body: string } | undefined;

  constructor(message: string, transient: boolean, reply?: RequestError["reply"], retryAfterMs = 0) {
    super("UNAVAILABLE", message);
    this.transient = transient;
    this.reply = reply;
    this.retryAfterMs = retryAfterMs;
  }
}

/** Whether an error may be of one page only. If the service turns this client away, it is no use asking for others. */
export const mayBeOfOnePage = (error: unknown): error is TidemarkError =>
  error instanceof RequestError
    ? !error.retryAfterMs && ![401, 403, 429].includes(error.reply?.status ?? 0)
    : error instanceof TidemarkError;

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

function refusal({ status, headers }: Response, body: string, url: URL, { waitAfter403Ms }: PageRequest): RequestError {
  const asked = headers.get("retry-after") ?? "";
  const askedMs = retryAfterMs(asked);
  const isOverRate = status === 429 || (status === 403 && (asked !== "" || waitAfter403Ms !== undefined));
  const waitMs = status === 403 && !asked ? (waitAfter403Ms ?? 0) : askedMs;
  const wait = waitMs ? ` and ${asked ? "asked for" : "needs"} a wait of ${Math.ceil(waitMs / 1000)} s` : "";
  const transient = (status === 408 || isOverRate || status >= 500) && waitMs <= MAX_RETRY_AFTER_MS;
  const message = `${addressOf(url)} answered ${status}${wait}: ${excerpt(body) || "no reason given"}`;
  return new RequestError(message, transient, { status, body }, waitMs);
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

async function attempt(url: URL, request: PageRequest, { timeoutMs = 60_000, signal }: RequestSettings) {
  const { body, headers } = request;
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
    if (!response.ok) throw refusal(response, text, url, request);
    return parseReply(text);
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof RequestError) throw error;
    const address = addressOf(url);
    if (text !== undefined) {
      const message = `${address} did not send JSON: ${excerpt(text) || "nothing"}`;
      throw new RequestError(message, true, { status: 200, body: text });
    }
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
