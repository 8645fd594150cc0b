import { invalid } from "../../errors.ts";
import { webUrl } from "../../records/wording.ts";
import type { Settings } from "../../settings.ts";

/** Gives the zone's usual spelling. */
export function parseTimeZone(text: string, name: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: text.trim() }).resolvedOptions().timeZone;
  } catch {
    throw invalid(`${name} must be a time zone such as Europe/Brussels; got ${JSON.stringify(text.slice(0, 60))}.`);
  }
}

/** Stops a node from starting with settings that would only fail when the first mail is due. */
export function checkNewsSettings({ publicUrl, smtpUrl, mailFrom, timeZone }: Settings): void {
  parseTimeZone(timeZone, "TIDEMARK_TIME_ZONE");
  const url = publicUrl && webUrl(publicUrl);
  if (publicUrl && (!url || url.href !== url.origin + url.pathname)) {
    throw invalid(
      "TIDEMARK_PUBLIC_URL must be an address such as https://example.org/catalogue, with nothing after it.",
    );
  }
  if (!smtpUrl) return;
  // The value is not repeated, since it may hold a password.
  if (!/^smtps?:\/\/[^/?]/i.test(smtpUrl) || !URL.canParse(smtpUrl)) {
    throw invalid("TIDEMARK_SMTP_URL must be like smtp://user:password@host:587, or smtps://user:password@host:465.");
  }
  if (!publicUrl) {
    throw invalid("TIDEMARK_SMTP_URL needs TIDEMARK_PUBLIC_URL, such as https://example.org, for the links in mails.");
  }
  if (mailFrom && !/^([^<>]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@]+@[^\s<>@]+)$/.test(mailFrom)) {
    throw invalid(`TIDEMARK_MAIL_FROM must be like Alerts <alerts@example.org>; got ${JSON.stringify(mailFrom)}.`);
  }
}
