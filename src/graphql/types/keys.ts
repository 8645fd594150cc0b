import { createContextCache } from "@pothos/core";
import { rightsOf } from "../../access/caller.ts";
import { createKey, readQuotaUse, revokeKey, stateOf } from "../../access/keys.ts";
import { type Builder, perBuilder } from "../builder.ts";
import type { Context } from "../context.ts";
import { FOR_ADMINS } from "./mutations.ts";

const quotaUseOf = createContextCache(({ prisma }: Context) => readQuotaUse(prisma));

const planType = perBuilder((builder) =>
  builder.prismaObject("Plan", {
    name: "AccessPlan",
    description: "What a key allows. A limit that is null does not apply.",
    fields: (t) => ({
      name: t.exposeString("name", { description: "As `createKey` takes it." }),
      features: t.exposeStringList("features", { description: "Of `search`, `change_feed`, `history` and `as_of`." }),
      requestsPerMinute: t.exposeInt("requestsPerMinute", { nullable: true, description: "On each node." }),
      quota: t.field({
        type: "SafeInt",
        nullable: true,
        description: "The records served in a period.",
        parts: [],
        resolve: (plan) => rightsOf(plan).quota,
      }),
      quotaSeconds: t.exposeInt("quotaSeconds", { nullable: true, description: "The period. Null for a month." }),
      sockets: t.exposeInt("sockets", { nullable: true, description: "Open ones, on each node." }),
      webhooks: t.exposeInt("webhooks", { nullable: true, description: "For each key or user." }),
      savedSearches: t.exposeInt("savedSearches", { nullable: true, description: "For each key or user." }),
    }),
  }),
);

const keyType = perBuilder((builder) => {
  const plan = planType(builder);
  const state = builder.enumType("ApiKeyState", {
    description: "Whether a key works.",
    values: {
      ACTIVE: { value: "active", description: "It works." },
      EXPIRED: { value: "expired", description: "Its `expiresAt` has passed." },
      REVOKED: { value: "revoked", description: "It was revoked." },
    } as const,
  });
  return builder.prismaObject("ApiKey", {
    description: "A key, without its secret.",
    // Only the columns that a query selects are read, so the hash never is.
    select: { id: true },
    fields: (t) => ({
      id: t.exposeID("id", { description: "As `revokeKey` takes it." }),
      name: t.exposeString("name", { nullable: true, description: "Whose it is." }),
      isAdmin: t.exposeBoolean("isAdmin", { description: "Whether it may write." }),
      plan: t.relation("plan", {
        type: plan,
        nullable: true,
        description: "Null for an admin key.",
        parts: [],
      }),
      state: t.field({
        type: state,
        description: "Whether it works.",
        select: { revokedAt: true, expiresAt: true },
        parts: [],
        resolve: stateOf,
      }),
      quotaUsed: t.field({
        type: "SafeInt",
        description: "The records served in this period, as last saved. 0 if its plan has no quota.",
        parts: [],
        resolve: async ({ id }, _, context) => (await quotaUseOf(context)).get(id) ?? 0,
      }),
      createdAt: t.expose("createdAt", { type: "DateTime", description: "When it was made." }),
      expiresAt: t.expose("expiresAt", { type: "DateTime", nullable: true, description: "When it stops working." }),
      revokedAt: t.expose("revokedAt", { type: "DateTime", nullable: true, description: "When it was revoked." }),
    }),
  });
});

export function defineKeys(builder: Builder): void {
  const type = keyType(builder);
  const created = builder.objectRef<{ id: string; key: string }>("CreatedKey").implement({
    description: "A new key.",
    fields: (t) => ({
      key: t.exposeString("key", { description: "The secret to send. It cannot be shown again." }),
      apiKey: t.prismaField({
        type,
        description: "What `keys` lists of it.",
        parts: [],
        resolve: (query, { id }, _, { prisma }) => prisma.apiKey.findUniqueOrThrow({ ...query, where: { id } }),
      }),
    }),
  });

  builder.queryField("keys", (t) =>
    t.prismaField({
      type: [type],
      description: "Every stored key, oldest first. For admins.",
      ...FOR_ADMINS,
      resolve: (query, _root, _args, { prisma }) =>
        prisma.apiKey.findMany({ ...query, orderBy: [{ createdAt: "asc" }, { id: "asc" }] }),
    }),
  );

  builder.mutationFields((t) => ({
    createKey: t.field({
      type: created,
      description: "Makes a key, as `tidemark keys create` does. Give either `plan` or `admin`.",
      args: {
        plan: t.arg.string({ description: "The name of its plan." }),
        admin: t.arg.boolean({ required: true, defaultValue: false, description: "It may write, and has no limits." }),
        name: t.arg.string({ description: "Whose it is." }),
        expiresAt: t.arg({ type: "DateTime", description: "When it stops working. By default never." }),
      },
      ...FOR_ADMINS,
      resolve: (_, { plan, admin, name, expiresAt }, { database }) =>
        createKey(database, {
          plan: plan ?? undefined,
          admin,
          name: name ?? undefined,
          expiresAt: expiresAt ? new Date(expiresAt) : undefined,
        }),
    }),
    revokeKey: t.prismaField({
      type,
      description: "Stops a key on every node within seconds, open sockets included.",
      args: { id: t.arg.id({ required: true, description: "Its id, or the key itself." }) },
      ...FOR_ADMINS,
      resolve: async (query, _, { id }, { database, prisma }) =>
        prisma.apiKey.findUniqueOrThrow({ ...query, where: { id: await revokeKey(database, id) } }),
    }),
  }));
}
