// Where a webhook's cursor may be put. The readers that it will use do the checking.
import { ADMIN, type Caller } from "../../access/caller.ts";
import type { Database } from "../../db/database.ts";
import type { Webhook } from "../../db/generated/prisma/client.ts";
import { feedCursor } from "../../feed/position.ts";
import { Follower } from "../../feed/read/follower.ts";
import { seqOfCursor } from "../../feed/read/locate.ts";
import type { ChangeFilter } from "../../feed/selection.ts";
import type { ReadStateTracker } from "../../feed/state/tracker.ts";
import { cursorOfMatch, latestCursorOf } from "../matches/match.ts";
import { readMatches } from "../matches/read.ts";
import { ownSearch } from "../saved-searches.ts";

type Wanted = { savedSearch?: string | null; filter?: ChangeFilter | null; after?: string | null };

const visibilityOf = async (readStates: ReadStateTracker, { isAdmin, claims }: Caller) => ({
  readState: await readStates.fresh(),
  isAdmin,
  claims,
});

async function checkMatchCursor(db: Database, readStates: ReadStateTracker, caller: Caller, id: string, after: string) {
  const reader = { db: db.readerOn(db), caller, visibility: await visibilityOf(readStates, caller) };
  await readMatches(reader, id, { first: 0, after });
  return after;
}

/** Refuses what a subscription with these arguments would refuse. Without `after`, gives the present end. */
export async function cursorToStartAt(db: Database, readStates: ReadStateTracker, caller: Caller, wanted: Wanted) {
  const { savedSearch, filter, after } = wanted;
  if (savedSearch != null) {
    const cursor = after ?? latestCursorOf(await ownSearch(db.prisma, caller, savedSearch));
    return checkMatchCursor(db, readStates, caller, savedSearch, cursor);
  }
  const visibility = await visibilityOf(readStates, caller);
  (await Follower.start(readStates, visibility, { filter, after }, false)).close();
  return after ?? feedCursor(visibility.readState.head);
}

/** Without `after`, gives the place before the oldest that is retained. The owner's rights apply on sending. */
export async function cursorToRewindTo(
  db: Database,
  readStates: ReadStateTracker,
  { savedSearchId: id, owner }: Webhook,
  after: string | null | undefined,
): Promise<string> {
  if (id === null) {
    const readState = await readStates.fresh();
    if (after != null) await seqOfCursor(readState, after);
    return after ?? feedCursor(readState.base);
  }
  const caller = { ...ADMIN, account: owner };
  if (after != null) return checkMatchCursor(db, readStates, caller, id, after);
  const { baseNumber, baseNonce } = await ownSearch(db.prisma, caller, id);
  return cursorOfMatch(id, { number: Number(baseNumber), nonce: baseNonce });
}
