import { hash, subtle } from "node:crypto";

/** A larger body is hashed off the event loop. */
const SMALL_BYTES = 256_000;

/** No two accounts get the same tag. It is weak, because it stands for the body in every compression. */
export async function etagOf(body: Uint8Array<ArrayBuffer>, account: string, contentType: string): Promise<string> {
  const digest =
    body.length <= SMALL_BYTES
      ? hash("sha256", body)
      : Buffer.from(await subtle.digest("SHA-256", body)).toString("hex");
  return `W/"${hash("sha256", `${digest} ${contentType} ${account}`, "base64url").slice(0, 27)}"`;
}

/** The weak comparison of RFC 9110, section 13.1.2. */
export function matchesEtag(ifNoneMatch: string | undefined, etag: string): boolean {
  return ifNoneMatch === "*" || (ifNoneMatch?.includes(etag.slice("W/".length)) ?? false);
}
