import { createContextCache } from "@pothos/core";
import { latestCursorOf, type MatchKey } from "../../alerts/matches/match.ts";
import { countMatches, type MatchReader, readMatches } from "../../alerts/matches/read.ts";
import { isAllowed } from "../../alerts/saved-searches.ts";
import type { SavedSearch } from "../../db/generated/prisma/client.ts";
import type { RecordFilter } from "../../records/filter.ts";
import { perBuilder } from "../builder.ts";
import { pageArguments } from "../connection.ts";
import type { Context } from "../context.ts";
import { pageSizeAsked } from "../costs.ts";
import { loadPage } from "../metering.ts";
import { MATCHES, matchConnectionType, matchKindType } from "./match.ts";

/** Of one short statement. */
const READ_COST = 200;

/** Once for each request, it waits for the matches of what the caller may have seen published. */
export const matchReaderOf = createContextCache(async (context: Context): Promise<MatchReader> => {
  const { alerts, readState, caller, db } = context;
  await alerts.matching.catchUp(readState.head.seq);
  // These statements go to the primary, and wait for the caller's share of its connections.
  return { db: { query: db.query, lookup: db.query, shortLookup: db.query }, caller, visibility: context };
});

const ownIdsOf = createContextCache(async ({ prisma, caller }: Context) => {
  const own = await prisma.savedSearch.findMany({
    where: { owner: caller.account },
    select: { id: true },
    orderBy: { ordinal: "asc" },
  });
  return own.map(({ id }) => id);
});

const isPaused = async ({ id }: SavedSearch, context: Context) =>
  !isAllowed(context.caller, (await ownIdsOf(context)).indexOf(id) + 1);

const seenCursorOf = ({ seenCursor, seenNumber, baseNumber }: SavedSearch) =>
  seenNumber < baseNumber ? null : seenCursor;

/** Whoever gives one has checked that the caller owns it. */
export const savedSearchType = perBuilder((builder) =>
  builder.prismaObject("SavedSearch", {
    description: "A search that is watched for its owner. Nobody else can see it.",
    fields: (t) => ({
      id: t.exposeID("id", { description: "As `savedSearch` and the subscription `matches` take it." }),
      name: t.exposeString("name", { description: "Its owner's name for it." }),
      subject: t.exposeString("subject", { description: "`subsidy` or `notice`." }),
      q: t.exposeString("q", { nullable: true, description: "Its words." }),
      filter: t.field({
        type: "JSON",
        description: "Its filter, which can be passed as a variable of the type `RecordFilter`.",
        parts: [],
        resolve: ({ filter }) => {
          const { statuses, ...rest } = filter as RecordFilter;
          return statuses ? { ...rest, statuses: statuses.map((status) => status.toUpperCase()) } : rest;
        },
      }),
      createdAt: t.expose("createdAt", { type: "DateTime", description: "Its matches begin here." }),
      isPaused: t.boolean({
        description: "Whether its owner's plan no longer covers it. Its matches are then kept, but cannot be read.",
        parts: [],
        resolve: (search, _, context) => isPaused(search, context),
      }),
      latestCursor: t.string({
        description: "The end of its matches. Save it to start from now.",
        parts: [],
        resolve: latestCursorOf,
      }),
      seenCursor: t.string({
        nullable: true,
        description: "As `markSavedSearchSeen` set it. Null if no match that is retained has been seen.",
        parts: [],
        resolve: seenCursorOf,
      }),
      unseenCount: t.field({
        type: "SafeInt",
        description: "How many matches follow `seenCursor`. 0 while it is paused.",
        cost: READ_COST,
        parts: [],
        resolve: async (search, _, context) =>
          (await isPaused(search, context))
            ? 0
            : countMatches(await matchReaderOf(context), search.id, seenCursorOf(search)),
      }),
      matches: t.field({
        type: matchConnectionType(builder),
        description: "What happened within it since it was saved, oldest first.",
        args: pageArguments(t.arg),
        feature: "search",
        cost: READ_COST,
        listSize: pageSizeAsked,
        parts: [],
        resolve: ({ id }, args, context) =>
          loadPage(context, async () => ({
            kind: MATCHES,
            cursorOf: (key: unknown) => (key as MatchKey).cursor,
            ...(await readMatches(await matchReaderOf(context), id, args, context.loadsVersions)),
          })),
      }),
      matchCount: t.field({
        type: "SafeInt",
        description: "How many matches follow a cursor. Counting takes nothing from the quota.",
        args: {
          after: t.arg.string({ description: "The last match seen. Without it, all that are retained count." }),
          kinds: t.arg({ type: [matchKindType(builder)], description: "By default all." }),
        },
        cost: READ_COST,
        parts: [],
        resolve: async ({ id }, { after, kinds }, context) =>
          countMatches(await matchReaderOf(context), id, after, kinds),
      }),
    }),
  }),
);
