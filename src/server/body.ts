import type { IncomingMessage } from "node:http";
import { invalid, messageOf, TidemarkError } from "../errors.ts";

const MAX_BODY_BYTES = 16_000_000;
const utf8 = new TextDecoder("utf-8", { fatal: true });

function readBytes(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", reject);
    request.on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(new TidemarkError("TOO_COMPLEX", `A request holds at most ${MAX_BODY_BYTES} bytes.`));
    });
  });
}

/** Read here because Yoga's own streams cost more than a small query does. */
export async function readJsonBody(request: IncomingMessage): Promise<unknown> {
  const bytes = await readBytes(request);
  try {
    return JSON.parse(utf8.decode(bytes));
  } catch (error) {
    throw invalid(`The request body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}
