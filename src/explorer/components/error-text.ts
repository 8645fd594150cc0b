import type { TidemarkError } from "../../client/index.ts";
import { featureText } from "../key/viewer.ts";

/** The server words some errors for developers, with headers and URLs. These are for a reader. */
export function wordError({ code, message, extensions }: TidemarkError) {
  const limited = (title: string, text: string) => ({ title, text, needsKey: true });
  const feature = extensions?.feature;
  if (code === "UNAUTHENTICATED") return limited("This needs a valid key", "Enter the key that you were given.");
  if (code === "FORBIDDEN" && feature === "admin") return limited("This is for admins", "It needs an admin key.");
  if (code === "FORBIDDEN" && feature)
    return limited("This is not in your plan", `It needs a key whose plan has ${featureText(String(feature))}.`);
  if (code === "RATE_LIMITED") return limited("Too many requests", message);
  if (code === "QUOTA_EXCEEDED") return limited("Your quota is used up", message);
  if (code === "UNAVAILABLE")
    return { title: "The server is not answering", text: "Check your connection, or wait a moment.", needsKey: false };
  return { title: "That did not work", text: message, needsKey: false };
}

export function errorText(error: TidemarkError): string {
  const { title, text } = wordError(error);
  return error.code === "INVALID_PARAMETER" ? text : `${title}. ${text}`;
}
