import type { Sql } from "../db/sql.ts";
import { invalid, TidemarkError } from "../errors.ts";
import type { FieldChange } from "../records/diff.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import type { Instant } from "../records/time.ts";
import type { ImportReport } from "./listing.ts";
import type { CatalogueReport } from "./report.ts";

export interface RecordOutcome {
  id: string;
  outcome: Exclude<keyof ImportReport, "unchanged">;
  /** Of new records, only a listing's first few have them. */
  changes: FieldChange[];
}

export interface ImportOptions {
  source: string;
  /** Defaults to the one that the source feeds already, or else to `subsidy`. */
  subject?: string;
  /** The listing holds all that the source has, so what it lacks is removed. */
  complete?: boolean;
  /** How long a record must stay absent first. */
  graceMs?: number;
  allowMassRemoval?: boolean;
  /** Instead of the listing's own time. */
  observedAt?: Instant;
  /** Replaces edits too, but for pinned ones and those in `extra` that the listing does not name. */
  overwrite?: boolean;
  dryRun?: boolean;
  /** Imports the valid records, and tells `onSkipped` of each other one. */
  skipInvalid?: boolean;
  /** Refuses a listing of which every record is skipped. */
  needsValidRecord?: boolean;
  cause?: "import" | "api";
  onSkipped?(message: string): void;
  /** Called for each record that is written, before the transaction commits. */
  onOutcome?(outcome: RecordOutcome): void;
  /** Called in the transaction, once the listing is written as of `at`. */
  onWritten?(tx: Sql, at: Instant): Promise<void>;
  /** Called with the number of entries read so far. */
  onProgress?(entries: number): void;
}

/** One listing on its way into the database. */
export interface ImportRun {
  tx: Sql;
  subject: CatalogueSubject;
  options: ImportOptions;
  /** The time of its versions. */
  at: Instant;
  isBackdated: boolean;
  closingSoonMs: number;
  report: CatalogueReport;
  /** The ids of skipped entries, which do not count as absent. Undefined for one without a readable id. */
  skippedIds: (string | undefined)[];
  /** Set once a row of an export was read. `upTo` is the earliest that any gave. */
  exported?: { upTo?: Instant };
}

/** Fails the import for a bad entry, or skips the entry. */
export function reject(run: ImportRun, place: string, id: string | undefined, problem: string): void {
  const message = `${place}${id ? ` (${id})` : ""}: ${problem}`;
  if (!run.options.skipInvalid) throw invalid(message);
  run.skippedIds.push(id);
  run.options.onSkipped?.(message);
}

export function count(
  run: ImportRun,
  id: string,
  outcome: RecordOutcome["outcome"],
  changes = (): FieldChange[] => [],
) {
  run.report[outcome]++;
  run.options.onOutcome?.({ id, outcome, changes: changes() });
}

export class LaterVersionError extends TidemarkError {
  constructor(message: string) {
    super("INVALID_PARAMETER", message);
  }
}

/** History is append-only, so a backdated listing cannot change a record that has moved on since. */
export function checkFollows({ at, isBackdated }: ImportRun, last: { id: string; validFrom: Instant }): void {
  if (!isBackdated || last.validFrom <= at) return;
  throw new LaterVersionError(
    `This listing was read at ${at} and would change ${last.id}, which has a later version, of ${last.validFrom}. ` +
      "Import it with a later --observed-at, or into a new source.",
  );
}
