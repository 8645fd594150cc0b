import type { Access } from "../../access/access.ts";
import type { Caller } from "../../access/caller.ts";
import type { Database } from "../../db/database.ts";
import type { SavedSearch } from "../../db/generated/prisma/client.ts";
import type { Visibility } from "../../feed/state/read-state.ts";
import type { MatchReader } from "../matches/read.ts";
import type { Owners } from "../owners.ts";

export interface ReadingParts {
  db: Database;
  access: Access;
  owners: Owners;
  executor: { visibilityOf(caller: Caller, recipient: { cancellation: AbortController }): Promise<Visibility> };
}

/** What a mail or a feed is written from: a search's owner, with the rights that they have now. */
export interface OwnerReading extends MatchReader {
  /** Refuses an owner who has no records left. */
  checkQuota(): Promise<void>;
  count(records: number): Promise<void>;
}

/** With `isRequest`, it takes a request from the owner's rate. */
export async function readAsOwner(
  { db, access: { quotas, rates }, owners, executor }: ReadingParts,
  { owner }: SavedSearch,
  { isRequest = false, cancellation = new AbortController() } = {},
): Promise<OwnerReading> {
  const caller = await owners.callerOf(owner);
  if (isRequest) rates.take(caller);
  return {
    db: db.readerOn(db),
    caller,
    visibility: await executor.visibilityOf(caller, { cancellation }),
    checkQuota: async () => (await quotas.tallyOf(caller))?.check(caller),
    async count(records) {
      const tally = await quotas.tallyOf(caller);
      if (tally) quotas.add(tally, records);
    },
  };
}
