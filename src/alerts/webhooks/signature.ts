// Standard Webhooks 1.0, with symmetric keys. Its own library hashes in JavaScript, where Node has the processor do it.
import { createHmac, randomBytes } from "node:crypto";

const PREFIX = "whsec_";

export const newSecret = () => PREFIX + randomBytes(32).toString("base64");

/** One signature for each secret. The timestamp is the attempt's, so that receivers can refuse replays. */
export function signedHeaders(id: string, body: Buffer, secrets: string[]) {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signatures = secrets.map((secret) => {
    const key = Buffer.from(secret.slice(PREFIX.length), "base64");
    return `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
  });
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures.join(" ") };
}
