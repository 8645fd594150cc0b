import { MAX_BATCH_SIZE } from "../../alerts/webhooks/payload.ts";
import {
  createWebhook,
  deleteWebhook,
  findWebhook,
  pauseWebhook,
  resumeWebhook,
  rewindWebhook,
  rotateSecret,
  type Target,
  updateWebhook,
} from "../../alerts/webhooks/webhooks.ts";
import type { ItemKey } from "../../cache/items.ts";
import type { Webhook } from "../../db/generated/prisma/client.ts";
import { idCursors } from "../../paging/id-cursor.ts";
import { pageSize } from "../../paging/page-size.ts";
import type { Builder } from "../builder.ts";
import { type ArgumentBuilder, connectionType, forwardArguments, type Page } from "../connection.ts";
import type { Context } from "../context.ts";
import { ROOT_PAGE } from "../costs.ts";
import type { ItemKind } from "../items.ts";
import { changeFilterType } from "./changes.ts";
import { FOR_ADMINS } from "./mutations.ts";
import { FOR_OWNERS } from "./saved-searches.ts";
import { viewerType } from "./viewer.ts";
import { showingSecret, webhookStatusType, webhookType } from "./webhook.ts";

/** The number of webhooks that the cost of an owner's list is reckoned with. */
const USUAL_WEBHOOKS = 20;

type WebhookKey = ItemKey & { webhook: Webhook };

const WEBHOOKS: ItemKind<WebhookKey, Webhook> = {
  nameOf: () => undefined,
  load: (_, keys) => keys.map(({ webhook }) => webhook),
};

const idArgument = (arg: ArgumentBuilder) => arg.id({ required: true, description: "The webhook's id." });
const batchArgument = (arg: ArgumentBuilder) =>
  arg.int({ description: `Sends up to this many events in a request, 1 to ${MAX_BATCH_SIZE}. Null sends each alone.` });

const targetOf = (id: string, { caller }: Context): Target => ({
  id,
  ...(!caller.isAdmin && { owner: caller.account }),
});

function defineReads(builder: Builder): void {
  const type = webhookType(builder);
  builder.objectFields(viewerType(builder), (t) => ({
    webhooks: t.prismaField({
      type: [type],
      description: "The caller's own, oldest first.",
      listSize: () => USUAL_WEBHOOKS,
      parts: [],
      resolve: (query, { caller }, _, { prisma }) =>
        prisma.webhook.findMany({
          ...query,
          where: { owner: caller.account },
          orderBy: [{ createdAt: "asc" }, { id: "asc" }],
        }),
    }),
    webhookLimit: t.int({
      nullable: true,
      description: "How many webhooks the caller may have. Null if the plan has no limit.",
      parts: [],
      resolve: ({ caller }) => (caller.account.startsWith("address:") ? 0 : caller.webhooks),
    }),
  }));

  const connection = connectionType<Page<WebhookKey>>(builder, {
    name: "Webhook",
    node: type,
    description: "A page of webhooks.",
  });
  builder.queryFields((t) => ({
    webhook: t.field({
      type,
      nullable: true,
      description: "One of the caller's webhooks, or for an admin anyone's.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: (_, { id }, context) => findWebhook(context.prisma, targetOf(id, context)),
    }),
    webhooks: t.field({
      type: connection,
      description: "Everyone's webhooks, by id. For admins.",
      args: {
        owner: t.arg.string({ description: "Only those of `key:ID` or `user:ID`." }),
        status: t.arg({ type: webhookStatusType(builder), description: "Only those that have it." }),
        ...forwardArguments(t.arg),
      },
      ...ROOT_PAGE,
      ...FOR_ADMINS,
      async resolve(_, { owner, status, first, after }, { prisma }) {
        const where = { owner: owner ?? undefined, status: status ?? undefined };
        const cursors = idCursors({ kind: "w", field: "webhooks", names: "owner or status" }, where);
        const size = pageSize(first);
        const found = await prisma.webhook.findMany({
          where: { ...where, id: { gt: cursors.idAfter(after) } },
          orderBy: { id: "asc" },
          take: size + 1,
        });
        const keys = found.map((webhook) => ({ webhook, recordId: webhook.id, size: 0 }));
        return { kind: WEBHOOKS, ...cursors.pageOf(keys, size, after) };
      },
    }),
  }));
}

function defineWrites(builder: Builder): void {
  const type = webhookType(builder);
  builder.mutationFields((t) => ({
    createWebhook: t.field({
      type,
      description: "Starts posting a saved search's matches, or else the feed's events. Keep its `secret` now.",
      args: {
        url: t.arg.string({ required: true, description: "A public address, unless the server allows others." }),
        savedSearch: t.arg.id({ description: "One of the caller's own." }),
        filter: t.arg({ type: changeFilterType(builder), description: "Which of the feed's events." }),
        after: t.arg.string({ description: "A cursor of those matches, or of the feed. Without it, from now." }),
        batchSize: batchArgument(t.arg),
        snapshots: t.arg.boolean({ description: "Adds each event's `snapshot`. Needs the feature `history`." }),
      },
      // It depends on what the webhook follows.
      ...FOR_OWNERS,
      resolve: (_, wanted, { database, readStates, caller }) =>
        createWebhook(database, readStates, caller, wanted).then(showingSecret),
    }),
    updateWebhook: t.field({
      type,
      description: "Changes what is given. Its cursor and secret stay.",
      args: {
        id: idArgument(t.arg),
        url: t.arg.string({ description: "The new endpoint." }),
        batchSize: batchArgument(t.arg),
      },
      ...FOR_OWNERS,
      resolve: (_, { id, ...changes }, context) => updateWebhook(context.database, targetOf(id, context), changes),
    }),
    pauseWebhook: t.field({
      type,
      description: "Stops sending. Its events wait.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: (_, { id }, context) => pauseWebhook(context.database, targetOf(id, context)),
    }),
    resumeWebhook: t.field({
      type,
      description: "Goes on from its cursor at once, whether it was paused or waiting to retry.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: (_, { id }, context) => resumeWebhook(context.database, targetOf(id, context)),
    }),
    rewindWebhook: t.field({
      type,
      description: "Moves its cursor back or forth, and resumes it. An event that is sent again has its old id.",
      args: {
        id: idArgument(t.arg),
        after: t.arg.string({ description: "The cursor to go on from." }),
        since: t.arg({
          type: "DateTime",
          description: "Or the first time of interest. With neither, all that is retained.",
        }),
      },
      ...FOR_OWNERS,
      resolve: (_, { id, ...to }, context) =>
        rewindWebhook(context.database, context.readStates, targetOf(id, context), to),
    }),
    rotateWebhookSecret: t.field({
      type,
      description: "Makes a new secret. Keep it now.",
      args: {
        id: idArgument(t.arg),
        overlap: t.arg.string({
          required: true,
          defaultValue: "24h",
          description: "For how long the old secret signs too, from `0` to `30d`.",
        }),
      },
      ...FOR_OWNERS,
      resolve: (_, { id, overlap }, context) =>
        rotateSecret(context.database, targetOf(id, context), overlap).then(showingSecret),
    }),
    deleteWebhook: t.id({
      description: "Deletes it with its attempts, and gives its id.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: (_, { id }, context) => deleteWebhook(context.database, targetOf(id, context)).then(() => id),
    }),
  }));
}

export function defineWebhooks(builder: Builder): void {
  defineReads(builder);
  defineWrites(builder);
}
