import type { Database } from "../../db/database.ts";
import { type DatedListing, type ReplayOptions, replayListings } from "../replay.ts";
import type { PendingListing } from "./checked-listing.ts";
import type { DatedFile } from "./folder.ts";
import { Spool, withSpool } from "./spool.ts";

interface Options extends Omit<ReplayOptions, "onProgress"> {
  onProgress?(share: number, records: number): void;
}

type Check = (file: DatedFile, spool: Spool) => Promise<PendingListing>;

/** Only one listing waits in a spool at a time. A dry run reads all of them first, into the one that they share. */
function listingOf(file: DatedFile, check: Check, shared: Spool | undefined): DatedListing {
  const spool = shared ?? new Spool();
  let pending: Promise<PendingListing> | undefined;
  const prepare = () => (pending ??= check(file, spool).finally(file.close));
  return {
    name: file.stored?.name ?? file.path,
    observedAt: file.observedAt,
    onWritten: file.onWritten,
    prepare,
    open: async (tx) => (await prepare()).open(tx),
    close() {
      if (!shared) spool.close();
      pending = undefined;
    },
  };
}

/** Replays the files of a folder, or the commits of one. */
export function replayFiles(db: Database, files: DatedFile[], check: Check, options: Options) {
  const done = { listings: 0, records: 0, recordsOfThisOne: 0 };
  return withSpool((spool) => {
    const listings = files.map((file) => listingOf(file, check, options.dryRun ? spool : undefined));
    return replayListings(db, listings, {
      ...options,
      onProgress(records) {
        done.records += records - done.recordsOfThisOne;
        done.recordsOfThisOne = records;
        options.onProgress?.(done.listings / listings.length, done.records);
      },
      onListing(listing, report) {
        done.listings++;
        done.recordsOfThisOne = 0;
        options.onListing?.(listing, report);
      },
    });
  });
}
