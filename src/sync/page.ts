import { andThen, filled, type LoadOptions, type MaybePromise } from "../cache/items.ts";
import { packedRowsSql } from "../db/packed.ts";
import { onlyRow, Parameters } from "../db/sql.ts";
import type { StatementLimits } from "../db/statement-time.ts";
import { TidemarkError } from "../errors.ts";
import { resyncRequired } from "../feed/position.ts";
import { hiddenSources, type Visibility } from "../feed/state/read-state.ts";
import { isForgottenId, REDACTED_SQL } from "../history/redaction.ts";
import { type Removal, type SizedVersionKey, type Tombstone, tombstoneOf, type Version } from "../history/version.ts";
import { type Cut, cutPage, lookupFor } from "../paging/page-size.ts";
import { isCatalogueSubject, type Status, sourceOf } from "../records/document.ts";
import { entriesSql, type PassRange } from "./entries-sql.ts";
import type { Pass } from "./pass.ts";

/** An entry of a pass. That of a hidden record, and a tenant's of an erased one, has the version 0. */
export interface EntryKey extends SizedVersionKey {
  /** Where it stands in the pass. */
  seq: number;
  /** False for a tombstone. */
  served: boolean;
  /** Why one without a version went. */
  removal?: Removal;
}

const rangeOf = (visibility: Visibility, pass: Pass): PassRange => ({
  ...pass,
  pinned: pass.pinned.seq,
  hiddenSources: hiddenSources(visibility),
});

/** Runs an aggregate over a range's entries, and checks in the same snapshot that none was pruned. */
async function overEntries<Result>(
  visibility: Visibility,
  range: PassRange,
  aggregate: string,
  { limit, time }: { limit?: number; time?: StatementLimits } = {},
): Promise<Result> {
  const takesAll =
    range.since === null && !range.where && !range.hiddenSources.length && !Object.keys(range.filter).length;
  // It also passes the spans that ended since the pass began, some fifty in the time of one entry.
  const items =
    takesAll && limit ? limit + (visibility.readState.head.seq - range.pinned) / 50 : Number.POSITIVE_INFINITY;
  const lookup = lookupFor(visibility.readState.db, items);
  const parameters = new Parameters();
  const text = `SELECT (SELECT base_seq FROM tidemark.feed) AS base, ${aggregate} AS result
    FROM (${entriesSql(range, parameters, limit)}) entry`;
  const { base, result } = await onlyRow(lookup<{ base: number; result: Result }>(text, parameters.values, time));
  if (base > (range.since ?? range.pinned)) throw resyncRequired("This cursor is older than the retained events.");
  return result;
}

function tombstoneFor(at: Version): Tombstone {
  const { recordId, version, subject } = at;
  const currentStatus = isCatalogueSubject(subject) ? (at.document.status as Status) : undefined;
  return tombstoneOf(at) ?? { recordId, version, removal: "left_filter", currentStatus };
}

const ENTRIES = `${packedRowsSql("seq", "to_json(record_id)", "version", "size", "served::text")}::json`;

export async function readSyncPage(visibility: Visibility, pass: Pass, size: number): Promise<Cut<EntryKey>> {
  const found = await overEntries<[number, string, number, number, boolean][]>(
    visibility,
    rangeOf(visibility, pass),
    ENTRIES,
    { limit: size + 1 },
  );
  if (pass.since !== null && found.some(([, recordId]) => isForgottenId(recordId))) {
    throw resyncRequired("A record was erased with its id after this cursor, so no tombstone can name it.");
  }
  const hidden = hiddenSources(visibility);
  const keys = found.map(([seq, recordId, version, size, served]): EntryKey => {
    const isHidden = !served && hidden.includes(sourceOf(pass.subject, recordId));
    if (isHidden) return { seq, recordId, version: 0, size: 0, served, removal: "source_disabled" };
    return version
      ? { seq, recordId, version, size, served }
      : { seq, recordId, version, size: 0, served, removal: "erased" };
  });
  return cutPage(keys, size);
}

export const loadEntries = (
  { readState }: Visibility,
  keys: EntryKey[],
  options: LoadOptions,
): MaybePromise<(Version | Tombstone)[]> =>
  filled<EntryKey, Version | Tombstone>(
    keys,
    ({ recordId, version, removal }) => removal && { recordId, version, removal },
    (missing) =>
      andThen(readState.versions.getMany(missing, options), (versions) =>
        // A pass that began before a record was erased still lists it.
        versions.map((at, index) => (missing[index]?.served && !at.removal ? at : tombstoneFor(at))),
      ),
  );

export const countEntries = (visibility: Visibility, pass: Pass) =>
  overEntries<number>(visibility, rangeOf(visibility, pass), "count(*)");

/** What a correct copy hashes to once the pass is applied. */
export async function digestOf(visibility: Visibility, pass: Pass, time: StatementLimits): Promise<string> {
  const digest = await overEntries<string | null>(
    visibility,
    { ...rangeOf(visibility, pass), since: null, after: 0 },
    `CASE WHEN bool_or(content_hash = ${REDACTED_SQL}) IS NOT TRUE THEN encode(sha256(convert_to(coalesce(
       string_agg(record_id || E'\\t' || content_hash || E'\\n', '' ORDER BY record_id), ''), 'UTF8')), 'hex') END`,
    { time },
  );
  if (digest) return digest;
  // The copy has the values or not, by when each page was read. A first page is pinned anew when it is asked for again.
  const cause = "Values were taken out of history during this pass, so it has no digest.";
  throw pass.isFirstPage ? new TidemarkError("UNAVAILABLE", `${cause} Try again shortly.`) : resyncRequired(cause);
}
