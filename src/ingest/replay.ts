import type { Database } from "../db/database.ts";
import { databaseTime, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { addMs, type Instant } from "../records/time.ts";
import { clockPass, type Transact } from "./clock.ts";
import { applyListing, emptyReport, type ImportOptions } from "./import.ts";
import type { ImportReport, Listing } from "./listing.ts";

export interface DatedListing {
  name: string;
  observedAt: Instant;
  /** Called in its transaction, through which it may read what is stored. */
  open(tx: Sql): Listing | Promise<Listing>;
}

export interface ReplayOptions extends Omit<ImportOptions, "observedAt"> {
  /** Called after each listing, without a report for one that was imported before. */
  onListing?(listing: DatedListing, report: ImportReport | undefined): void;
}

// It outlasts a replay that fails, so that one that is mended and run again soon can still go on.
const HOLD_CLOCK =
  "UPDATE tidemark.source SET replaying_until = clock_timestamp() + interval '15 minutes' WHERE id = $1";

async function replay(db: Database, transact: Transact, listings: DatedListing[], options: ReplayOptions) {
  const { source } = options;
  const { closingSoonMs } = db.settings;
  const total = emptyReport();
  const [known] = await transact((tx) =>
    tx.query<{ lastImportAt: Instant | null }>(
      `SELECT last_import_at AS "lastImportAt" FROM tidemark.source WHERE id = $1`,
      [source],
    ),
  );
  for (const dated of listings) {
    const { observedAt } = dated;
    if (known?.lastImportAt && observedAt <= known.lastImportAt) {
      options.onListing?.(dated, undefined);
      continue;
    }
    await transact((tx) => tx.query(HOLD_CLOCK, [source]));
    // Just before, so that the listing's own versions are the ones in force at its time.
    await clockPass(transact, { source, at: addMs(observedAt, -1), closingSoonMs });
    const report = await transact(async (tx) => {
      const written = await applyListing(tx, await dated.open(tx), { ...options, observedAt }, closingSoonMs);
      await tx.query(HOLD_CLOCK, [source]);
      return written;
    });
    if (!options.dryRun) await publishPending(db);
    for (const outcome of Object.keys(total) as (keyof ImportReport)[]) total[outcome] += report[outcome];
    options.onListing?.(dated, report);
  }
  await clockPass(transact, { source, closingSoonMs });
  await transact((tx) => tx.query("UPDATE tidemark.source SET replaying_until = NULL WHERE id = $1", [source]));
  return total;
}

/** Imports dated listings as history, oldest first, each in its own transaction. Gives the sum of their reports. */
export async function replayListings(
  db: Database,
  listings: DatedListing[],
  options: ReplayOptions,
): Promise<ImportReport> {
  const ordered = listings.toSorted((a, b) => Date.parse(a.observedAt) - Date.parse(b.observedAt));
  await checkTimes(db, ordered);
  if (options.dryRun) return db.transaction((tx) => replay(db, (work) => work(tx), ordered, options), options);
  const total = await replay(db, (work) => db.transaction(work), ordered, options);
  await publishPending(db);
  return total;
}

async function checkTimes(db: Database, ordered: DatedListing[]): Promise<void> {
  const now = await databaseTime(db);
  for (const [index, { name, observedAt }] of ordered.entries()) {
    if (observedAt > now) throw invalid(`${name} is dated ${observedAt}, which is in the future.`);
    const before = ordered[index - 1];
    if (before?.observedAt === observedAt) {
      throw invalid(
        `${before.name} and ${name} are both dated ${observedAt}. A replay takes one listing for each time.`,
      );
    }
  }
}
