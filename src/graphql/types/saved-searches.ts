import { MatchFollower } from "../../alerts/matches/follower.ts";
import { latestCursorOf, type Match, readMatchCursor } from "../../alerts/matches/match.ts";
import { readMatches } from "../../alerts/matches/read.ts";
import { deleteOwner, setOwnerPlan } from "../../alerts/owners.ts";
import { deleteSearch, isSearchId, ownSearch, renameSearch, saveSearch } from "../../alerts/saved-searches.ts";
import { checkSubject } from "../../feed/state/read-state.ts";
import type { Builder } from "../builder.ts";
import type { ArgumentBuilder } from "../connection.ts";
import { matchType } from "./match.ts";
import { FOR_ADMINS } from "./mutations.ts";
import { recordFilterType } from "./record-filter.ts";
import { matchReaderOf, savedSearchType } from "./saved-search.ts";
import { viewerType } from "./viewer.ts";

/** Whatever their plan has become, owners can list and delete what they saved. */
export const FOR_OWNERS = { feature: "none", parts: [] } as const;
/** The number of searches that the cost of a list is reckoned with. */
const USUAL_SEARCHES = 20;

export const idArgument = (arg: ArgumentBuilder) => arg.id({ required: true, description: "The saved search's id." });
const nameArgument = (arg: ArgumentBuilder) => arg.string({ required: true, description: "What to call it." });
const ownerArgument = (arg: ArgumentBuilder) => arg.string({ required: true, description: "`user:ID` or `key:ID`." });

function defineReads(builder: Builder): void {
  const type = savedSearchType(builder);
  builder.objectFields(viewerType(builder), (t) => ({
    savedSearches: t.prismaField({
      type: [type],
      description: "The caller's own, oldest first.",
      listSize: () => USUAL_SEARCHES,
      parts: [],
      resolve: (query, { caller }, _, { prisma }) =>
        prisma.savedSearch.findMany({ ...query, where: { owner: caller.account }, orderBy: { ordinal: "asc" } }),
    }),
    savedSearchLimit: t.int({
      nullable: true,
      description: "How many searches the caller may save. Null if the plan has no limit.",
      parts: [],
      resolve: ({ caller }) => (caller.account.startsWith("address:") ? 0 : caller.savedSearches),
    }),
  }));

  builder.queryField("savedSearch", (t) =>
    t.prismaField({
      type,
      nullable: true,
      description: "One of the caller's saved searches. Null for anyone else's.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: (query, _, { id }, { prisma, caller }) =>
        isSearchId(id) ? prisma.savedSearch.findFirst({ ...query, where: { id, owner: caller.account } }) : null,
    }),
  );

  builder.subscriptionField("matches", (t) =>
    t.field({
      type: matchType(builder),
      description: "The same as `SavedSearch.matches`: the backlog after `after`, then live. Without it, from now.",
      args: {
        savedSearch: idArgument(t.arg),
        after: t.arg.string({ description: "The cursor of the last match handled." }),
      },
      feature: "search",
      parts: [],
      subscribe: async (_, { savedSearch: id, after }, context) => {
        const { database, readStates, alerts, prisma, caller, loadsVersions } = context;
        const reader = await matchReaderOf(context);
        const cursor = after ?? latestCursorOf(await ownSearch(prisma, caller, id));
        // A wrong cursor, or a plan that does not cover the search, refuses the subscription before it starts.
        await readMatches(reader, id, { first: 0, after: cursor });
        const parts = { db: database.readerOn(database), readStates, matching: alerts.matching };
        return new MatchFollower(parts, caller, id, cursor, loadsVersions);
      },
      resolve: (match: Match) => match,
    }),
  );
}

function defineWrites(builder: Builder): void {
  const type = savedSearchType(builder);
  builder.mutationFields((t) => ({
    saveSearch: t.field({
      type,
      description: "Watches a search from now on, for the caller's key or user.",
      args: {
        name: nameArgument(t.arg),
        subject: t.arg.string({ required: true, description: "`subsidy` or `notice`." }),
        q: t.arg.string({ description: "Words, as `subsidies` and `notices` take them." }),
        filter: t.arg({ type: recordFilterType(builder), description: "Which records." }),
      },
      feature: "search",
      parts: [],
      resolve: async (_, search, context) => {
        checkSubject(context, search.subject);
        const saved = await saveSearch(context.database, context.caller, search);
        context.alerts.matching.wake();
        return saved;
      },
    }),
    renameSavedSearch: t.field({
      type,
      description: "Its words and filter cannot change: save another search for that.",
      args: { id: idArgument(t.arg), name: nameArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: async (_, { id, name }, { database, prisma, caller }) => {
        await renameSearch(database, id, name, caller.account);
        return ownSearch(prisma, caller, id);
      },
    }),
    markSavedSearchSeen: t.field({
      type,
      description: "Moves `seenCursor` on, for all of its owner's devices. It never moves back.",
      args: {
        id: idArgument(t.arg),
        cursor: t.arg.string({ required: true, description: "That of the last match seen, or `latestCursor`." }),
      },
      ...FOR_OWNERS,
      resolve: async (_, { id, cursor }, context) => {
        await readMatches(await matchReaderOf(context), id, { first: 0, after: cursor });
        const seenNumber = readMatchCursor(id, cursor).number;
        const where = { id, seenNumber: { lte: seenNumber } };
        await context.database.prisma.savedSearch.updateMany({ where, data: { seenNumber, seenCursor: cursor } });
        return ownSearch(context.prisma, context.caller, id);
      },
    }),
    deleteSavedSearch: t.id({
      description: "Deletes it with its matches and their deliveries, and gives its id.",
      args: { id: idArgument(t.arg) },
      ...FOR_OWNERS,
      resolve: (_, { id }, { database, caller }) => deleteSearch(database, id, caller.account).then(() => id),
    }),
    setOwnerPlan: t.string({
      description: "Changes the plan by which a user's alerts are sent, until they show a newer token. For admins.",
      args: { owner: ownerArgument(t.arg), plan: t.arg.string({ required: true, description: "The plan's name." }) },
      ...FOR_ADMINS,
      resolve: (_, { owner, plan }, { database }) => setOwnerPlan(database, owner, plan).then(() => owner),
    }),
    deleteOwner: t.string({
      description: "Deletes all that a user or key has saved, as when an account is closed. For admins.",
      args: { owner: ownerArgument(t.arg) },
      ...FOR_ADMINS,
      resolve: (_, { owner }, { database }) => deleteOwner(database, owner).then(() => owner),
    }),
  }));
}

export function defineSavedSearches(builder: Builder): void {
  defineReads(builder);
  defineWrites(builder);
}
