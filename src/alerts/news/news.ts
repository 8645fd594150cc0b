import type { Mailer } from "../mail/mailer.ts";
import type { ReadingParts } from "./owner-reading.ts";

/** A node's part in the mails, feeds and calendars of saved searches. */
export interface News extends ReadingParts {
  /** Undefined without an SMTP server. */
  mailer: Mailer | undefined;
}

/** A node without an SMTP server starts sooner without the code that sends. */
export async function startNews(parts: ReadingParts, onError: (error: unknown) => void): Promise<News> {
  const mailer = parts.db.settings.smtpUrl ? new (await import("../mail/mailer.ts")).Mailer(parts, onError) : undefined;
  return { ...parts, mailer };
}
