// What a recipient can do, with the secret of a link and no key.
import type { Database } from "../../db/database.ts";
import { databaseTime } from "../../db/sql.ts";
import { dueAt, nextMailAt } from "./schedule.ts";

export interface MailLink {
  kind: "confirm" | "unsubscribe";
  secret: string;
}

/** Null if the link is unknown, or is that of a confirmation that has expired. */
export async function findByLink(db: Database, { kind, secret }: MailLink) {
  const where = kind === "confirm" ? { confirmSecret: secret } : { unsubscribeSecret: secret };
  const mail = await db.prisma.searchMail.findUnique({ where, include: { search: { select: { name: true } } } });
  if (kind !== "confirm" || mail?.status !== "unconfirmed" || !mail.confirmBy) return mail;
  return mail.confirmBy > new Date(await databaseTime(db)) ? mail : null;
}

/** It does nothing after an unsubscribe. */
export async function confirm(db: Database, secret: string): Promise<void> {
  const mail = await findByLink(db, { kind: "confirm", secret });
  if (mail?.status !== "unconfirmed") return;
  const next = nextMailAt(mail, new Date(await databaseTime(db)));
  await db.prisma.$transaction([
    db.prisma.searchMail.updateMany({
      where: { confirmSecret: secret, status: "unconfirmed" },
      data: { status: "active", ...dueAt(next) },
    }),
    db.prisma.mailConfirmation.deleteMany({ where: { secret } }),
  ]);
}

export async function unsubscribe(db: Database, secret: string): Promise<void> {
  await db.prisma.searchMail.updateMany({
    where: { unsubscribeSecret: secret },
    data: { status: "unsubscribed", hasUnsubscribed: true, sendingUntil: null, ...dueAt(null) },
  });
}
