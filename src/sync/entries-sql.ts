import type { Parameters } from "../db/sql.ts";
import type { RowCondition } from "../feed/row-condition.ts";
import { filterSql } from "../history/filter-sql.ts";
import { type HistorySql, historySql } from "../history/history-sql.ts";
import { REDACTED_SQL } from "../history/redaction.ts";
import { versionSql } from "../history/version.ts";
import type { CatalogueSubset } from "./subset.ts";

type Source = PassRange & { history: HistorySql };

const sourceSql = (span: string) => `split_part(${span}.record_id, ':', 1)`;

/** Whether the span with this alias is of a record that is not removed and matches the filter. */
function matchesSql({ subject, filter, where, tenant, history }: Source, span: string, parameters: Parameters): string {
  // A tenant's span has no version once the record is erased.
  const served = `${span}.content_hash IS NOT NULL${tenant === undefined ? "" : ` AND ${span}.version > 0`}`;
  if (!where && !Object.keys(filter).length) return served;
  return `${served} AND EXISTS (SELECT FROM ${versionSql(`${span}.record_id`, `${span}.version`, history)} v
    WHERE ${where ? where.sql("v", parameters) : filterSql({ subject, filter }, "v", parameters)})`;
}

/**
 * Whether a copy can hold the record at a span. For a hidden record, that must not depend on its content, and a
 * redacted one may have matched by what it has lost.
 */
function mayBeHeldSql(range: Source, span: string, parameters: Parameters): string {
  const { hiddenSources, filter } = range;
  const ofSources = filter.sources ? `AND ${sourceSql(span)} = ANY (${parameters.add(filter.sources)})` : "";
  const matches = `(${span}.content_hash = ${REDACTED_SQL} ${ofSources} OR ${matchesSql(range, span, parameters)})`;
  const wanted = hiddenSources.filter((source) => filter.sources?.includes(source) ?? true);
  if (!wanted.length) return matches;
  return `CASE WHEN ${sourceSql(span)} = ANY (${parameters.add(wanted)}) THEN ${span}.content_hash IS NOT NULL
    ELSE ${matches} END`;
}

export interface PassRange extends CatalogueSubset {
  where?: RowCondition;
  /** Null gives the catalogue at `pinned`, without tombstones. */
  since: number | null;
  after: number;
  pinned: number;
  hiddenSources: string[];
}

/**
 * A query for the entries of a pass after a position: the spans that were open at its pinned position.
 * An entry that is not `served` is a tombstone.
 */
export function entriesSql(pass: PassRange, parameters: Parameters, limit?: number): string {
  const range = { ...pass, history: historySql(pass.tenant, parameters) };
  const { since, hiddenSources, tenant, history } = range;
  const [after, pinned] = [range.after, range.pinned].map((value) => parameters.add(value));
  // A tenant's key is of one table.
  const ofSubject = tenant === undefined ? `AND subject = ${parameters.add(range.subject)}` : "";
  const visible = hiddenSources.length ? `AND ${sourceSql("s")} <> ALL (${parameters.add(hiddenSources)})` : "";
  const served = `(${matchesSql(range, "s", parameters)} ${visible})`;
  const matchedSince =
    since === null
      ? ""
      : `OR EXISTS (
          SELECT FROM ${history.spans} earlier
          WHERE earlier.record_id = s.record_id AND earlier.seq <= s.seq
            AND coalesce(earlier.until_seq, ${pinned} + 1) > ${parameters.add(since)}
            AND ${mayBeHeldSql(range, "earlier", parameters)} OFFSET 0)`;
  const most = limit === undefined ? undefined : parameters.add(limit);
  const ordered = most ? `ORDER BY seq LIMIT ${most}` : "";
  const spansWhere = (ending: string, through: string, fence: string) => `(
    SELECT s.seq, s.record_id, s.version, s.size, s.content_hash, ${since === null ? "true" : served} AS served
    FROM (SELECT * FROM ${history.spans} span WHERE ${ending} ${ofSubject} AND seq > ${after} AND seq <= ${through} ${fence}) s
    WHERE ${served} ${matchedSince} ${ordered})`;
  const open = spansWhere("until_seq IS NULL", pinned as string, "");
  // The records that have changed since the pass was pinned.
  const endedThrough = (seq: string) => spansWhere(`until_seq > ${pinned}`, seq, "OFFSET 0");
  if (!most) return `${open} UNION ALL ${endedThrough(pinned as string)}`;
  // Those beyond a full page are passed over in the index, without reading their rows.
  const pageEnd = `(SELECT CASE count(*) WHEN ${most} THEN max(seq) ELSE ${pinned} END FROM open)`;
  return `WITH open AS MATERIALIZED ${open} SELECT * FROM open UNION ALL ${endedThrough(pageEnd)} ${ordered}`;
}
