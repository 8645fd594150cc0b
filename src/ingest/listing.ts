import type { JsonObject } from "../records/document.ts";
import type { Instant } from "../records/time.ts";

/** One record of a listing, not yet checked. */
export interface Entry {
  document: unknown;
  /** Where a person finds it, such as `calls.csv, row 12`. Starts every error about it. */
  place: string;
  /** Set by a reader that could not make sense of the record, as `<field>: <cause>`. `document` should keep its id. */
  problem?: string;
  /**
   * Lays the document over the stored one: groups merge by field, null erases, what is missing stays.
   * Several partial entries for one id apply in order.
   */
  partial?: boolean;
  /** For a partial entry: top-level fields to use only where the merged document has none. */
  defaults?: JsonObject;
  /** For a partial entry that knows only the day of its deadline: one within these bounds is more exact, and stays. */
  keepsDeadline?: { from: Instant; before: Instant };
  /** A row of an export, whose status is the one that was served unless someone changed it. */
  isExported?: boolean;
  /** For such a row: its status is unchanged, and may have come from its dates at the time of the export. */
  hasStatusByDates?: boolean;
  /** For such a row: the version of the record that it was made from. */
  exportedVersion?: number;
  /** For such a row: its export had every record of the source that has no later version. */
  exportedUpTo?: Instant;
}

/** What a source said at one moment. It is imported in one transaction, so a reader that throws writes nothing. */
export interface Listing {
  /** In batches of any size, read once. */
  entries: AsyncIterable<Entry[]> | Iterable<Entry[]>;
  /** When the source was read, if the listing says so. */
  observedAt?: Instant;
}

export interface ImportReport {
  created: number;
  updated: number;
  unchanged: number;
  removed: number;
  restored: number;
}
