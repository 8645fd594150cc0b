import { renewUrls } from "../../alerts/feeds/renew.ts";
import { setMail, stopMail } from "../../alerts/mail/subscribe.ts";
import { parseTimeZone } from "../../alerts/news/settings.ts";
import { linkTo } from "../../alerts/news/urls.ts";
import { ownSearch } from "../../alerts/saved-searches.ts";
import { invalid } from "../../errors.ts";
import type { Builder } from "../builder.ts";
import { savedSearchType } from "./saved-search.ts";
import { FOR_OWNERS, idArgument } from "./saved-searches.ts";
import { viewerType } from "./viewer.ts";

const ZONE = "Of its times, such as `Europe/Brussels`. By default the server's `TIDEMARK_TIME_ZONE`.";

function mailType(builder: Builder) {
  const status = builder.enumType("SearchMailStatus", {
    description: "Whether a saved search's mails are sent.",
    values: {
      UNCONFIRMED: { value: "unconfirmed", description: "The recipient has yet to confirm." },
      ACTIVE: { value: "active", description: "They are sent whenever there is news." },
      UNSUBSCRIBED: { value: "unsubscribed", description: "The recipient has unsubscribed or declined." },
    },
  });
  return builder.prismaObject("SearchMail", {
    description: "The regular mail of a saved search.",
    fields: (t) => ({
      to: t.exposeString("address", { description: "Its recipient." }),
      every: t.exposeString("every", { description: "`day`, `week`, or a shorter duration that an admin set." }),
      timeZone: t.exposeString("timeZone", { description: "Of its times, and of the hour at which it is sent." }),
      status: t.field({
        type: status,
        description: "Whether it is sent.",
        parts: [],
        resolve: (mail) => mail.status as typeof status.$inferType,
      }),
      nextAt: t.expose("dueAt", {
        type: "DateTime",
        nullable: true,
        description: "When the next mail, or the confirmation, is due. In the past while it is held up.",
      }),
      lastSentAt: t.expose("lastSentAt", { type: "DateTime", nullable: true, description: "Of the last with news." }),
      lastError: t.exposeString("lastError", { nullable: true, description: "Why the last attempt sent nothing." }),
    }),
  });
}

export function defineSearchMail(builder: Builder): void {
  const [type, mail] = [savedSearchType(builder), mailType(builder)];
  builder.prismaObjectFields("SavedSearch", (t) => {
    const url = (kind: "atom" | "calendar", what: string) =>
      t.string({
        description: `${what} Whoever has the address can read it. It is relative to the API's if the server knows no public one.`,
        args: { timeZone: t.arg.string({ description: ZONE }) },
        parts: [],
        resolve: (search, { timeZone }, { database }) =>
          linkTo(database, kind, kind === "atom" ? search.feedSecret : search.calendarSecret) +
          (timeZone ? `?${new URLSearchParams({ timeZone: parseTimeZone(timeZone, "timeZone") })}` : ""),
      });
    return {
      feedUrl: url("atom", "Its latest matches, as Atom."),
      calendarUrl: url("calendar", "The deadlines of what it finds, as iCalendar."),
      mail: t.relation("mail", { type: mail, nullable: true, description: "Null if it has none.", parts: [] }),
    };
  });

  builder.objectField(viewerType(builder), "canSendMail", (t) =>
    t.boolean({
      description: "Whether this server has an SMTP server, which `emailSavedSearch` needs.",
      parts: [],
      resolve: (_viewer, _args, { database }) => !!database.settings.smtpUrl,
    }),
  );

  builder.mutationFields((t) => ({
    emailSavedSearch: t.field({
      type,
      description:
        "Starts or changes a search's mail. What is left out stays as it is. The recipient confirms first, unless the " +
        "caller is an admin.",
      args: {
        id: idArgument(t.arg),
        to: t.arg.string({ description: "One address. An unconfirmed one is asked again. Null stops the mail." }),
        every: t.arg.string({ description: "`day` by default, or `week`." }),
        timeZone: t.arg.string({ description: ZONE }),
      },
      feature: "search",
      parts: [],
      resolve: async (_, { id, ...options }, { database, prisma, caller }) => {
        const search = await ownSearch(prisma, caller, id);
        if (options.to === null) return stopMail(database, id).then(() => search);
        if (!database.settings.smtpUrl) throw invalid("This server sends no mail, as TIDEMARK_SMTP_URL is not set.");
        return setMail(database, id, caller, options).then(() => search);
      },
    }),
    stopSavedSearchMail: t.field({
      type,
      description: "Ends a search's mail, and forgets its address.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: async (_, { id }, { database, prisma, caller }) => {
        const search = await ownSearch(prisma, caller, id);
        return stopMail(database, id).then(() => search);
      },
    }),
    renewSavedSearchUrls: t.field({
      type,
      description: "Ends a search's `feedUrl` and `calendarUrl` at once, and gives it new ones.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: async (_, { id }, { database, prisma, caller }) => {
        await renewUrls(database, (await ownSearch(prisma, caller, id)).id);
        return ownSearch(prisma, caller, id);
      },
    }),
  }));
}
