import { backlogOf, cursorToRewindTo } from "../../alerts/webhooks/cursors.ts";
import type { Status } from "../../alerts/webhooks/progress.ts";
import { attemptsOf } from "../../alerts/webhooks/webhooks.ts";
import type { Webhook } from "../../db/generated/prisma/client.ts";
import { perBuilder } from "../builder.ts";

/** Of a few short statements. */
const REWIND_COST = 1_000;

const withNewSecret = new WeakSet<Webhook>();

/** Only the object that this marks shows its secret. */
export function showingSecret(webhook: Webhook): Webhook {
  withNewSecret.add(webhook);
  return webhook;
}

export const webhookStatusType = perBuilder((builder) =>
  builder.enumType("WebhookStatus", {
    description: "Whether a webhook's events are leaving. None is dropped while they are not.",
    values: {
      ACTIVE: { description: "They are." },
      RETRYING: { description: "The last attempt failed, and is repeated at `nextAttemptAt`." },
      BLOCKED: {
        description: "Its owner's key, plan or quota does not allow them. It goes on by itself once it does.",
      },
      PAUSED: { description: "It waits to be resumed or rewound." },
    } satisfies Record<Status, object>,
  }),
);

const attemptType = perBuilder((builder) =>
  builder.objectRef<ReturnType<typeof attemptsOf>[number]>("WebhookAttempt").implement({
    description: "One request to an endpoint. Neither its body nor the answer's is stored.",
    fields: (t) => ({
      number: t.expose("number", { type: "SafeInt", description: "Counts the webhook's attempts from 1." }),
      at: t.expose("at", { type: "DateTime", description: "When it began." }),
      messageId: t.exposeString("messageId", { description: "Its header `webhook-id`." }),
      events: t.exposeInt("events", { description: "How many it carried." }),
      status: t.exposeInt("status", { nullable: true, description: "The answer's. Null if none came." }),
      error: t.exposeString("error", { nullable: true, description: "Null if it succeeded." }),
      durationMs: t.exposeInt("durationMs", { description: "How long it took." }),
    }),
  }),
);

/** Whoever gives one has checked that the caller owns it, or is an admin. */
export const webhookType = perBuilder((builder) =>
  builder.prismaObject("Webhook", {
    description: "Posts the feed's events, or a saved search's matches, to an endpoint: in order, and at least once.",
    fields: (t) => ({
      id: t.exposeID("id", { description: "As `webhook` takes it." }),
      owner: t.exposeString("owner", { description: "Whose rights and quota apply: `key:ID`, `user:ID` or `admin`." }),
      url: t.exposeString("url", { description: "The endpoint." }),
      secret: t.string({
        nullable: true,
        description: "To verify signatures with. Null but in the answer of `createWebhook` or `rotateWebhookSecret`.",
        parts: [],
        resolve: (webhook) => (withNewSecret.has(webhook) ? webhook.secret : null),
      }),
      oldSecretUntil: t.expose("oldSecretUntil", {
        type: "DateTime",
        nullable: true,
        description: "Until when the secret before this one signs too.",
      }),
      savedSearchId: t.exposeID("savedSearchId", { nullable: true, description: "Null if it follows the feed." }),
      filter: t.expose("filter", { type: "JSON", nullable: true, description: "Its `ChangeFilter`." }),
      batchSize: t.exposeInt("batchSize", { nullable: true, description: "Null if each event is sent by itself." }),
      snapshots: t.exposeBoolean("snapshots", { description: "Whether each event carries its record's document." }),
      status: t.field({
        type: webhookStatusType(builder),
        description: "Whether its events are leaving.",
        parts: [],
        resolve: ({ status }) => status as Status,
      }),
      cursor: t.exposeString("cursor", { description: "All that it follows up to here has been delivered." }),
      backlog: t.field({
        type: "SafeInt",
        description: "The matches after its cursor, or the feed's events whether its filter takes them or not.",
        args: { since: t.arg({ type: "DateTime", description: "Counts as if it were rewound to this time." }) },
        cost: ({ since }) => (since ? REWIND_COST : 1),
        parts: [],
        async resolve(webhook, { since }, { database, prisma, readState, readStates }) {
          const { savedSearchId: id } = webhook;
          const cursor = since ? await cursorToRewindTo(database, readStates, webhook, { since }) : webhook.cursor;
          const search = id && (await prisma.savedSearch.findUnique({ where: { id }, select: { headNumber: true } }));
          return backlogOf(id, cursor, search ? Number(search.headNumber) : readState.head.seq);
        },
      }),
      lastError: t.exposeString("lastError", {
        nullable: true,
        description: "Why it is not active. Null if it is, or was paused on purpose.",
      }),
      failingSince: t.expose("failingSince", {
        type: "DateTime",
        nullable: true,
        description: "Since when every attempt has failed.",
      }),
      nextAttemptAt: t.expose("nextAttemptAt", { type: "DateTime", nullable: true, description: "While it retries." }),
      attempts: t.field({
        type: [attemptType(builder)],
        description: "The last 10 that succeeded and the last 20 that failed, latest first.",
        parts: [],
        resolve: attemptsOf,
      }),
      createdAt: t.expose("createdAt", { type: "DateTime", description: "When it was made." }),
    }),
  }),
);
