import { type FetchAPI, isAsyncIterable, type Plugin, processRegularResult } from "graphql-yoga";
import { compress, type Encoding, encodingFor } from "./compression.ts";
import { etagOf, matchesEtag } from "./etag.ts";
import { acceptsEvents, eventStreamHeaders, lastEvents } from "./event-stream.ts";
import type { Exchange } from "./exchange.ts";

/** An application's own `authenticate` may read cookies. */
const VARY = "accept, accept-encoding, authorization, cookie, origin, x-api-key";

/** Gives a JSON response its ETag and its compression. */
async function finished(
  response: Response,
  exchange: Exchange,
  encoding: Encoding | undefined,
  { Response }: FetchAPI,
) {
  const { req, res, tidemark } = exchange;
  const { status, headers } = response;
  const account = tidemark.admitted?.caller.account ?? "";
  const bytes = await response.arrayBuffer();
  // Yoga's own Response gives the Buffer that it holds.
  const body = (ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes)) as Uint8Array<ArrayBuffer>;
  if (req.method === "GET" && status === 200 && tidemark.isFlawless) {
    const etag = await etagOf(body, account, headers.get("content-type") as string);
    headers.set("etag", etag);
    headers.set("vary", [headers.get("vary"), res.getHeader("vary"), VARY].filter(Boolean).join(", "));
    res.setHeader("cache-control", "private, no-cache");
    if (matchesEtag(req.headers["if-none-match"], etag)) {
      headers.delete("content-length");
      return new Response(null, { status: 304, headers });
    }
  }
  const compressed = encoding && (await compress(body, encoding, account));
  if (compressed) {
    headers.set("content-encoding", encoding);
    headers.set("content-length", String(compressed.length));
  }
  return new Response((compressed ?? body) as Uint8Array<ArrayBuffer>, { status, headers });
}

/** Turns results into responses. It comes after the application's plugins, and so works on what they leave. */
export const responsePlugin: Plugin<object, Exchange> = {
  onResultProcess({ result, serverContext: { req, tidemark }, setResultProcessor }) {
    // A plugin refused the request before Tidemark saw it.
    tidemark ??= {};
    if (isAsyncIterable(result) && tidemark.events) {
      return setResultProcessor((_, { Response }) => new Response(null, { headers: eventStreamHeaders() }), "");
    }
    tidemark.events = undefined;
    if (isAsyncIterable(result) || Array.isArray(result)) return;
    if (result.errors?.length) tidemark.isFlawless = false;
    if (!acceptsEvents(req) || /json|\*/i.test(req.headers.accept as string)) return;
    // The status is always 200, because SSE clients do not read the body of any other.
    setResultProcessor(
      (async (_: unknown, fetchAPI: FetchAPI) => {
        const json = await processRegularResult(result, fetchAPI, "application/json").text();
        return new fetchAPI.Response(lastEvents(result, json), { headers: eventStreamHeaders() });
      }) as never,
      "",
    );
  },

  onResponse({ response, serverContext, setResponse, fetchAPI }) {
    const { req, tidemark } = serverContext;
    // GraphiQL's page, or a plugin's own answer.
    if (!tidemark) return undefined;
    if (tidemark.events && response.ok) return tidemark.events.send(response.headers);
    const encoding = tidemark.admitted && encodingFor(req);
    if (!encoding && req.method !== "GET") return undefined;
    const { headers } = response;
    if (!/^application\/[^;]*json/.test(headers.get("content-type") ?? "") || headers.has("content-encoding")) return;
    return finished(response, serverContext, encoding, fetchAPI).then(setResponse);
  },
};
