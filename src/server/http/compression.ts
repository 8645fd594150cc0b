import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { brotliCompress, constants, gzip } from "node:zlib";
import { FairQueue } from "../../runtime/fair-queue.ts";

/** Less fits in one packet as it is. */
const LEAST_BYTES = 1_400;
/** Half of Node's thread pool, which files and DNS need too. */
const AT_ONCE = 2;
/** A response that has waited this long for its turn is sent as it is. */
const WAIT_MS = 100;

/** Each chunk of output is a trip through the event loop. */
const chunkSizeFor = (body: Uint8Array) => Math.min(body.length, 256 * 1024);

/** In the order of preference, at the fast end of their levels. */
const COMPRESSORS = {
  br: (body: Uint8Array) =>
    promisify(brotliCompress)(body, {
      chunkSize: chunkSizeFor(body),
      params: {
        [constants.BROTLI_PARAM_QUALITY]: 2,
        [constants.BROTLI_PARAM_LGWIN]: 20,
        [constants.BROTLI_PARAM_SIZE_HINT]: body.length,
      },
    }),
  gzip: (body: Uint8Array) => promisify(gzip)(body, { chunkSize: chunkSizeFor(body), level: 2 }),
};

export type Encoding = keyof typeof COMPRESSORS;

/** On one machine, copying is faster than any compression. A proxy's client may be anywhere. */
const isOnThisMachine = ({ socket, headers }: IncomingMessage) =>
  socket.remoteAddress === socket.localAddress &&
  !(headers["x-forwarded-for"] || headers.forwarded || headers["x-real-ip"] || headers.via);

/** The encoding that the request weighs highest (RFC 9110, section 12.5.3), if its response is to have one. */
export function encodingFor(request: IncomingMessage): Encoding | undefined {
  const accepted = request.headers["accept-encoding"];
  if (!accepted || isOnThisMachine(request)) return undefined;
  const weights = new Map<string, number>();
  for (const entry of String(accepted).toLowerCase().split(",")) {
    const [name = "", weight = "1"] = entry.replace(/\s/g, "").split(";q=");
    weights.set(name, Number(weight) || 0);
  }
  const weightOf = (name: string) => weights.get(name) ?? weights.get("*") ?? 0;
  const best = weightOf("br") >= weightOf("gzip") ? "br" : "gzip";
  return weightOf(best) > 0 && weightOf(best) >= weightOf("identity") ? best : undefined;
}

const BUSY = new Error("Other responses are being compressed.");
const queue = new FairQueue(AT_ONCE, WAIT_MS, () => BUSY);

/** Compresses on the thread pool, in turns by account. Undefined if the body is better sent as it is. */
export async function compress(body: Uint8Array, encoding: Encoding, account: string): Promise<Buffer | undefined> {
  if (body.length < LEAST_BYTES) return undefined;
  try {
    const claim = { account, limit: AT_ONCE, cancellation: new AbortController() };
    const compressed = await queue.run(claim, () => COMPRESSORS[encoding](body));
    return compressed.length < body.length ? compressed : undefined;
  } catch (error) {
    if (error === BUSY) return undefined;
    throw error;
  }
}
