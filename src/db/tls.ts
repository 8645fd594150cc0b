import { messageOf } from "../errors.ts";
import { sqlStateOf } from "./failures.ts";

/** `pg` verifies in all these modes, as Tidemark promises, but warns that its next major version will not. */
export const withVerifiedTls = (url: string) =>
  /[?&]uselibpqcompat=true(&|$)/.test(url)
    ? url
    : url.replace(/([?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/g, "$1verify-full");

const UNVERIFIED = "sslmode=no-verify to encrypt without checking who answers";

/** What to do about a failure to connect, if TLS caused it. */
export function tlsAdvice(error: unknown): string | undefined {
  const code = sqlStateOf(error);
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return `Use the host name that the certificate names, add uselibpqcompat=true with sslmode=verify-ca and sslrootcert to check only who issued it, or set ${UNVERIFIED}.`;
  }
  if (/SELF_SIGNED|^UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)/.test(code)) {
    return `Add sslrootcert=/path/to/ca.pem to the URL, with the certificate authority that your provider publishes, or set ${UNVERIFIED}.`;
  }
  if (/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/.test(code))
    return "Renew the server's certificate, or set this machine's clock.";
  const message = messageOf(error);
  if (/does not support SSL/.test(message)) return "Turn TLS on in Postgres, or set sslmode=disable in the URL.";
  if (/no encryption|SSL (off|required)/.test(message))
    return "If the server needs TLS, add sslmode=require to the URL.";
  return undefined;
}
