import { hash } from "node:crypto";
import { domainToASCII } from "node:url";
import { invalid } from "../../errors.ts";

/** Without quotes, or the `%` and `!` by which some servers route to another address. */
const LOCAL_PART = /^(?=.{1,64}$)[\w#$&'*+/=?^`{|}~-]+(\.[\w#$&'*+/=?^`{|}~-]+)*$/;
const DOMAIN = /^(?=.{1,189}$)([a-z\d]([a-z\d-]*[a-z\d])?\.)*[a-z]([a-z\d-]*[a-z\d])?$/;

/** One plain address, with its domain in lower-case ASCII. */
export function parseAddress(text: string): string {
  const [local = "", host = "", ...more] = text.trim().split("@");
  const domain = /^[\p{L}\p{M}\p{N}.-]+$/u.test(host) ? domainToASCII(host) : "";
  if (!more.length && LOCAL_PART.test(local) && !local.includes("=?") && DOMAIN.test(domain))
    return `${local}@${domain}`;
  throw invalid(`to must be one mail address, such as ada@example.org; got ${JSON.stringify(text.slice(0, 80))}.`);
}

/** The same for the spellings that commonly reach one mailbox: any case, any dots, and any `+tag`. */
export function mailboxOf(address: string): string {
  const [local = "", domain = ""] = address.toLowerCase().split("@");
  const name = local.replace(/\+.*/, "").replaceAll(".", "");
  return hash("sha256", `${name}@${domain === "googlemail.com" ? "gmail.com" : domain}`);
}
