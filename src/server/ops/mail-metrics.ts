import { Counter, Gauge, type Registry } from "prom-client";
import type { Mailer } from "../../alerts/mail/mailer.ts";
import { readMailState } from "../../alerts/mail/status.ts";
import type { Sql } from "../../db/sql.ts";

/** What the database says of mails, which is the same on every node. */
export async function readMailMetrics(sql: Sql, registry: Registry): Promise<void> {
  const state = await readMailState(sql);
  const gauge = (name: string, help: string, labelNames: string[] = []) =>
    new Gauge({ name: `tidemark_mail_${name}`, help, labelNames, registers: [registry] });
  const recipients = gauge("recipients", "Saved searches that have a mail, by its status.", ["status"]);
  for (const status of ["active", "unconfirmed", "unsubscribed"] as const) recipients.set({ status }, state[status]);
  gauge("waiting", "Mails that are due and not yet sent.").set(state.waiting);
  gauge("lag_seconds", "How long the oldest of them has been due.").set(state.lagSeconds);
}

export const countLinkRequests = () =>
  new Counter({
    name: "tidemark_link_requests_total",
    help: "Requests for feeds, calendars and the links in mails.",
    labelNames: ["kind", "status"],
    registers: [],
  });

export function addMailerMetrics({ attempts }: Mailer, registry: Registry): void {
  const counter = new Counter({
    name: "tidemark_mail_attempts_total",
    help: "This node's attempts to hand a mail to the SMTP server, by their outcome.",
    labelNames: ["outcome"],
    registers: [registry],
  });
  for (const [outcome, count] of Object.entries(attempts)) counter.inc({ outcome }, count);
}
