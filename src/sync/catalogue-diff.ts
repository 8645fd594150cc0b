// The difference between the catalogue at two instants. It reads versions, which are never pruned, by when they came
// into force, so it does not matter when they were written.
import { Parameters } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { hiddenSources, type Visibility } from "../feed/state/read-state.ts";
import { filterSql } from "../history/filter-sql.ts";
import { historySql } from "../history/history-sql.ts";
import { checkNotFuture } from "../history/past-instant.ts";
import { type SizedVersionKey, versionSql } from "../history/version.ts";
import { argumentsHash, encodeCursor, invalidCursor, matchCursor, otherArguments } from "../paging/cursor.ts";
import { cutPage, pageSize } from "../paging/page-size.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { addMs, type Instant, readInstant } from "../records/time.ts";
import type { CatalogueArguments } from "./catalogue-as-of.ts";
import { type CatalogueSubset, checkSubset } from "./subset.ts";

type DiffKind = "added" | "changed" | "removed";
export type DiffCounts = Record<DiffKind, number>;

export interface DiffArguments extends Omit<CatalogueArguments, "at"> {
  from: Instant;
  /** By default the time of the first page. */
  to?: Instant | null;
  kind?: DiffKind | null;
}

/** `version` is the one in force at `to`, which may be a removal. `size` counts both sides. */
export interface DiffKey extends SizedVersionKey {
  kind: DiffKind;
  /** The version in force at `from`. Null if the record is added. */
  before: number | null;
  /** Of its first version after `from`. No later write changes that, so no record comes on two pages. */
  firstChangedAt: Instant;
}

type Period = CatalogueSubset & Pick<DiffArguments, "kind"> & { from: Instant; to: Instant };
type Place = Pick<DiffKey, "firstChangedAt" | "recordId">;

/** As `diff` compares: without bookkeeping, and a column that is null is as one that is absent. */
const contentSql = (subject: string, version: string) =>
  isCatalogueSubject(subject)
    ? `tidemark.content(${version}.document)`
    : `(SELECT jsonb_object_agg(key, value) FROM jsonb_each(${version}.document) WHERE value <> 'null')`;

const WAS_SERVED = "(earlier.version IS NOT NULL AND earlier.removal IS NULL)";
const IS_SERVED = "(later.removal IS NULL)";
const KIND = `CASE WHEN NOT ${WAS_SERVED} THEN 'added' WHEN ${IS_SERVED} THEN 'changed' ELSE 'removed' END`;

function differingSql(visibility: Visibility, period: Period, after: Place | undefined, parameters: Parameters) {
  const { subject } = period;
  const instant = (value: Instant) => `${parameters.add(value)}::timestamptz`;
  const matches = (version: string) => filterSql(period, version, parameters, period.to);
  const { firstChangedAt, recordId } = after ?? { firstChangedAt: addMs(period.from, 1), recordId: "" };
  const to = instant(period.to);
  const history = historySql(period.tenant, parameters);
  return `FROM ${history.versions} changed
      LEFT JOIN LATERAL ${versionSql("changed.record_id", "changed.version - 1", history)} earlier ON true,
      LATERAL (SELECT version FROM ${history.versionAt("changed.record_id", to)}
        WHERE (earlier.valid_from > ${instant(period.from)}) IS NOT TRUE OFFSET 0) found,
      LATERAL ${versionSql("changed.record_id", "found.version", history)} later
    WHERE changed.subject = ${parameters.add(subject)} AND changed.valid_from <= ${to}
      AND (changed.valid_from, changed.record_id) > (${instant(firstChangedAt)}, ${parameters.add(recordId)})
      AND split_part(changed.record_id, ':', 1) <> ALL (${parameters.add(hiddenSources(visibility))})
      ${period.kind ? `AND ${KIND} = ${parameters.add(period.kind)}` : ""}
      AND CASE WHEN (${WAS_SERVED} AND ${matches("earlier")}) OR (${IS_SERVED} AND ${matches("later")})
        THEN ${WAS_SERVED} <> ${IS_SERVED} OR ${contentSql(subject, "earlier")} IS DISTINCT FROM ${contentSql(subject, "later")} END`;
}

function readCursor(cursor: string, boundTo: string): Place & { to: Instant } {
  const [hash, ...fields] = matchCursor(cursor, /^diff\.([0-9a-f]{12})\.(\S+) (\S+) (.+)$/s) ?? [];
  const [to, firstChangedAt] = fields.slice(0, 2).map(readInstant);
  const recordId = fields[2];
  if (!to || !firstChangedAt || !recordId) throw invalidCursor("catalogueDiff");
  if (hash !== boundTo) throw otherArguments("subject, from, to, kind or filter");
  return { to, firstChangedAt, recordId };
}

async function countKinds(visibility: Visibility, period: Period): Promise<DiffCounts> {
  const parameters = new Parameters();
  const text = `SELECT ${KIND} AS kind, count(*) ${differingSql(visibility, period, undefined, parameters)} GROUP BY 1`;
  const found = await visibility.readState.db.lookup<{ kind: DiffKind; count: number }>(text, parameters.values);
  return { added: 0, changed: 0, removed: 0, ...Object.fromEntries(found.map(({ kind, count }) => [kind, count])) };
}

/** A page of the records that differ between two instants, in the order of their first change. */
export async function readCatalogueDiff(visibility: Visibility, args: DiffArguments) {
  const { db } = visibility.readState;
  const { subject, from } = args;
  const size = pageSize(args.first);
  const subset = await checkSubset(visibility, subject, args.filter);
  if (args.to && args.to < from) throw invalid(`from must not be after to; got ${from} and ${args.to}.`);
  const now = await (args.to ? checkNotFuture(db, "to", args.to) : checkNotFuture(db, "from", from));
  const boundTo = argumentsHash(subject, from, args.to, subset.filter, ...(args.kind ? [args.kind] : []));
  const after = args.after == null ? undefined : readCursor(args.after, boundTo);
  const period = { ...subset, kind: args.kind, from, to: args.to ?? after?.to ?? now };
  const parameters = new Parameters();
  const keys = await db.lookup<DiffKey>(
    `SELECT changed.record_id AS "recordId", changed.valid_from AS "firstChangedAt", later.version,
       CASE WHEN ${WAS_SERVED} THEN earlier.version END AS before, later.size + coalesce(earlier.size, 0)::bigint AS size,
       ${KIND} AS kind
     ${differingSql(visibility, period, after, parameters)}
     ORDER BY changed.valid_from, changed.record_id LIMIT ${parameters.add(size + 1)}`,
    parameters.values,
  );
  const { rows, hasMore } = cutPage(keys, size);
  const counts = () => countKinds(visibility, period);
  return {
    keys: rows,
    hasNextPage: hasMore,
    hasPreviousPage: !!after,
    cursorOf: ({ firstChangedAt, recordId }: Place) =>
      encodeCursor("diff", boundTo, `${period.to} ${firstChangedAt} ${recordId}`),
    counts,
    totalCount: async () => Object.values(await counts()).reduce((sum, count) => sum + count),
  };
}
