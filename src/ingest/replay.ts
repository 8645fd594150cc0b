import type { Database } from "../db/database.ts";
import { databaseTime, onlyRow, type Sql } from "../db/sql.ts";
import { invalid, TidemarkError } from "../errors.ts";
import { publishPending } from "../feed/publish/publish.ts";
import { addMs, type Instant, later } from "../records/time.ts";
import { clockPass, type Transact } from "./clock.ts";
import { applyListing, emptyReport, type ImportOptions } from "./import.ts";
import { LaterVersionError } from "./import-run.ts";
import type { ImportReport, Listing } from "./listing.ts";
import { addReport } from "./report.ts";
import { ofSource } from "./rows.ts";

export interface DatedListing extends Pick<ImportOptions, "onWritten"> {
  name: string;
  observedAt: Instant;
  /** Does the slow part of reading before the transaction begins. It may be called again. */
  prepare?(): Promise<unknown>;
  /** Called in its transaction, through which it may read what is stored. */
  open(tx: Sql): Listing | Promise<Listing>;
  close?(): void;
}

export interface ReplayOptions extends Omit<ImportOptions, "observedAt"> {
  /** All listings are new and in order, as commits are. One whose time does not fit is dated as early as it can be. */
  isOrdered?: boolean;
  /** Called after each listing, without a report for one that was imported before. */
  onListing?(listing: DatedListing, report: ImportReport | undefined): void;
}

// It outlasts a replay that fails, so that one that is mended and run again soon can still go on.
const HOLD_CLOCK =
  "UPDATE tidemark.source SET replaying_until = clock_timestamp() + interval '15 minutes' WHERE id = $1";

const isRefusal = (error: unknown): error is TidemarkError =>
  error instanceof TidemarkError && error.code === "INVALID_PARAMETER";

/** For a dry run, whose listings share one transaction. */
const inSavepoint =
  (tx: Sql): Transact =>
  async (work) => {
    await tx.query("SAVEPOINT listing");
    const result = await work(tx).catch(async (error) => {
      await tx.query("ROLLBACK TO listing; RELEASE listing");
      throw error;
    });
    await tx.query("RELEASE listing");
    return result;
  };

class Replay {
  readonly #db: Database;
  readonly #transact: Transact;
  readonly #options: ReplayOptions;
  #lastAt: Instant | undefined;

  constructor(db: Database, transact: Transact, options: ReplayOptions, lastAt: Instant | undefined) {
    this.#db = db;
    this.#transact = transact;
    this.#options = options;
    this.#lastAt = lastAt;
  }

  async run(listings: DatedListing[]): Promise<ImportReport> {
    const { source, dryRun, onListing } = this.#options;
    const total = emptyReport();
    let refused = 0;
    for (const dated of listings) {
      const report = await this.#importOrSkip(dated);
      if (!report) {
        refused++;
        continue;
      }
      if (!dryRun) await publishPending(this.#db);
      addReport(total, report);
      onListing?.(dated, report);
    }
    if (refused && refused === listings.length)
      throw invalid("Every new listing was skipped, so nothing was imported.");
    await clockPass(this.#transact, { source, closingSoonMs: this.#db.settings.closingSoonMs });
    await this.#transact((tx) => tx.query("UPDATE tidemark.source SET replaying_until = NULL WHERE id = $1", [source]));
    return total;
  }

  async #importOrSkip(dated: DatedListing): Promise<ImportReport | undefined> {
    const { isOrdered, skipInvalid, onSkipped } = this.#options;
    try {
      await dated.prepare?.();
      const at = later(dated.observedAt, isOrdered && this.#lastAt ? addMs(this.#lastAt, 1) : undefined);
      return await this.#importAt(dated, at).catch(async (error) => {
        if (!(isOrdered && error instanceof LaterVersionError)) throw error;
        // The clock or an editor has changed a record between the commit and its import.
        return this.#importAt(dated, later(at, await this.#lastVersionAt()));
      });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const message = (error.message.includes(dated.name) ? error.message : `${dated.name}: ${error.message}`).replace(
        /\.?$/,
        ".",
      );
      if (!skipInvalid) throw invalid(`${message} To pass over what is invalid and go on, add --skip-invalid.`);
      onSkipped?.(message);
      return undefined;
    } finally {
      dated.close?.();
    }
  }

  async #importAt(dated: DatedListing, observedAt: Instant): Promise<ImportReport> {
    const { source } = this.#options;
    const { closingSoonMs } = this.#db.settings;
    await this.#transact((tx) => tx.query(HOLD_CLOCK, [source]));
    // Just before, so that the listing's own versions are the ones in force at its time.
    await clockPass(this.#transact, { source, at: addMs(observedAt, -1), closingSoonMs });
    const report = await this.#transact(async (tx) => {
      const written = await applyListing(tx, await dated.open(tx), { ...this.#options, observedAt }, closingSoonMs);
      await tx.query(HOLD_CLOCK, [source]);
      await dated.onWritten?.(tx, observedAt);
      return written;
    });
    this.#lastAt = observedAt;
    return report;
  }

  async #lastVersionAt(): Promise<Instant> {
    const text = `SELECT max(valid_from) AS at FROM tidemark.version WHERE ${ofSource("record_id", "$1")}`;
    return (await this.#transact((tx) => onlyRow(tx.query<{ at: Instant }>(text, [this.#options.source])))).at;
  }
}

/** Imports dated listings as history, oldest first, each in its own transaction. Gives the sum of their reports. */
export async function replayListings(
  db: Database,
  listings: DatedListing[],
  options: ReplayOptions,
): Promise<ImportReport> {
  const { source, isOrdered } = options;
  const [known] = await db.query<{ at: Instant | null }>(
    "SELECT last_import_at AS at FROM tidemark.source WHERE id = $1",
    [source],
  );
  const lastAt = known?.at ?? undefined;
  const fresh: DatedListing[] = [];
  for (const dated of isOrdered ? listings : await inTimeOrder(db, listings)) {
    if (isOrdered || !lastAt || dated.observedAt > lastAt) fresh.push(dated);
    else options.onListing?.(dated, undefined);
  }
  if (options.dryRun) {
    // One that is refused fails in its turn.
    for (const dated of fresh) await dated.prepare?.().catch(() => {});
    return db.transaction((tx) => new Replay(db, inSavepoint(tx), options, lastAt).run(fresh), options);
  }
  const total = await new Replay(db, (work) => db.transaction(work), options, lastAt).run(fresh);
  await publishPending(db);
  return total;
}

async function inTimeOrder(db: Database, listings: DatedListing[]): Promise<DatedListing[]> {
  const ordered = listings.toSorted((a, b) => Date.parse(a.observedAt) - Date.parse(b.observedAt));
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
  return ordered;
}
