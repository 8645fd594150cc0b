// The pages behind a mail's links. Scanners open every link, so GET only shows a button, and POST acts.
import type { IncomingMessage, ServerResponse } from "node:http";
import { BUTTON, layout } from "../../alerts/mail/messages.ts";
import { confirm, findByLink, type MailLink, unsubscribe } from "../../alerts/mail/recipient.ts";
import { mailText } from "../../alerts/mail/schedule.ts";
import { shortLine } from "../../alerts/news/item.ts";
import { html } from "../../alerts/news/markup.ts";
import type { Database } from "../../db/database.ts";

interface Page {
  status?: number;
  title: string;
  text: string;
  button?: string;
}

const UNKNOWN: Record<MailLink["kind"], Page> = {
  confirm: {
    status: 404,
    title: "This link no longer works",
    text: "It has expired, or a later mail has replaced it. Ask for the mails again where you saved the search.",
  },
  unsubscribe: {
    status: 404,
    title: "This subscription has ended",
    text: "If you still get mails, use the link at the end of the latest one.",
  },
};

async function pageOf(db: Database, link: MailLink, acts: boolean): Promise<Page> {
  if (acts) await (link.kind === "confirm" ? confirm : unsubscribe)(db, link.secret);
  const mail = await findByLink(db, link);
  if (!mail) return UNKNOWN[link.kind];
  const what = `${mailText(mail.every)} of “${shortLine(mail.search.name)}”`;
  if (mail.status === "unsubscribed") {
    return { title: "You are unsubscribed", text: `${mail.address} will not get ${what}.` };
  }
  if (link.kind === "unsubscribe") {
    return { title: "Unsubscribe?", text: `${mail.address} will then not get ${what}.`, button: "Unsubscribe" };
  }
  const terms = `${what} whenever there is news. Each mail has a link to unsubscribe.`;
  return mail.status === "active"
    ? { title: "You are subscribed", text: `${mail.address} will get ${terms}` }
    : { title: "Confirm your subscription", text: `${mail.address} will then get ${terms}`, button: "Confirm" };
}

/** The body of a POST is not read: the secret says all, and a host's middleware may have taken it (RFC 8058). */
export async function serveMailPage(db: Database, link: MailLink, request: IncomingMessage, response: ServerResponse) {
  const { status = 200, title, text, button } = await pageOf(db, link, request.method === "POST");
  const form = button && html`<form method="post"><button style="${BUTTON}">${button}</button></form>`;
  response
    .writeHead(status, {
      "content-type": "text/html; charset=utf-8",
      "content-security-policy":
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
    })
    .end(layout(title, html`<p>${text}</p>${form}`));
}
