import type { IncomingMessage } from "node:http";
import type { Caller } from "../../access/caller.ts";
import { formatNumber, LIMITS, tooComplex } from "../../access/limits.ts";
import type { Rates } from "../../access/rates.ts";
import { invalid, messageOf } from "../../errors.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Of a request's body, and of a message on a socket. */
export const mostBytesFor = ({ isAdmin }: Caller) => (isAdmin ? LIMITS.adminRequestBytes : LIMITS.requestBytes);

const tooLarge = () =>
  tooComplex(
    `A request holds at most ${formatNumber(LIMITS.requestBytes)} bytes, ` +
      `or ${formatNumber(LIMITS.adminRequestBytes)} with an admin key. Send it in parts.`,
  );

function readBytes(request: IncomingMessage, mostBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers["content-length"]) > mostBytes) return reject(tooLarge());
    const cutOff = () => reject(invalid("The request was cut off."));
    if (request.destroyed) return cutOff();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", cutOff);
    request.on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= mostBytes) chunks.push(chunk);
      else reject(tooLarge());
    });
  });
}

/** What middleware such as `express.json()` has left of a body that it read: its bytes, its text or its value. */
function bodyReadBefore(request: IncomingMessage & { body?: unknown }, mostBytes: number) {
  const { body, headers } = request;
  if (body === undefined) throw invalid("Something read this request's body before Tidemark, and left no `body`.");
  const bytes = typeof body === "string" ? Buffer.from(body) : Buffer.isBuffer(body) ? body : undefined;
  const stated = headers["content-encoding"] ? 0 : Number(headers["content-length"]);
  const size = bytes?.length ?? (stated || Buffer.byteLength(JSON.stringify(body)));
  if (size > mostBytes) throw tooLarge();
  return bytes ?? { length: size, value: body };
}

/** Yoga would relabel any body that middleware has read as JSON, a form's too, and list each byte of a raw one. */
export function withBodyHidden<Result>(request: IncomingMessage & { body?: unknown }, start: () => Result): Result {
  const { body } = request;
  if (body === undefined) return start();
  request.body = undefined;
  try {
    return start();
  } finally {
    request.body = body;
  }
}

/** Read here because Yoga's own streams cost more than a small query does. */
export async function readJsonBody(request: IncomingMessage, caller: Caller, rates: Rates): Promise<unknown> {
  const mostBytes = mostBytesFor(caller);
  const body = request.readableEnded ? bodyReadBefore(request, mostBytes) : await readBytes(request, mostBytes);
  rates.chargeForBody(caller, body.length);
  if ("value" in body) return body.value;
  try {
    return JSON.parse(utf8.decode(body));
  } catch (error) {
    throw invalid(`The request body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}
