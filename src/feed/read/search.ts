// Finds selected events in the database.
import { onlyRow, Parameters, type Reader } from "../../db/sql.ts";
import { isCatalogueSubject } from "../../records/document.ts";
import type { EventKey } from "../event.ts";
import { resyncRequired } from "../position.ts";
import { eventTags, type Selection } from "../selection.ts";
import { tenantOf, tenantSubjects, type Visibility, visibleSubjects } from "../state/read-state.ts";
import { EVENTS_AT_ONCE } from "./event-sql.ts";
import { tenantEventsSql } from "./tenant-events.ts";
import { mayBeOfTransactionsSql } from "./transactions.ts";

/** The events with `after < seq <= through`. */
export interface Range {
  after: number;
  through: number;
}

/** How much of a range to read. */
export interface Extent {
  size: number;
  /** From its end, latest first. */
  backwards?: boolean;
  /** Whether each event's version will be loaded too, and so counts towards the page's bytes. */
  withVersions: boolean;
  /** The keys at its start, if they were loaded with the cursor's. */
  first?: EventKey[];
  /** For a search of the table, which may take long. */
  db: Reader;
}

/** The caller's keys as a tenant of the tables whose events it may select. */
export const tenantKeysOf = (visibility: Visibility, selection: Selection) =>
  tenantSubjects(visibility).flatMap(
    (subject) => (selection.mayTake(subject) && tenantOf(visibility, subject)?.key) || [],
  );

const orderSql = ({ size, backwards }: Extent) => `ORDER BY seq ${backwards ? "DESC" : ""} LIMIT ${size + 1}`;

const firstSeqsSql = (where: string, extent: Extent) =>
  `SELECT seq FROM tidemark.event WHERE ${where} ${orderSql(extent)}`;

/** The part of a range where a reader starts. */
const nearestOf = ({ after, through }: Range, reach: number, { backwards }: Extent): Range =>
  backwards ? { after: through - reach, through } : { after, through: after + reach };

/** How many events are tested in order before the index of tags is asked, and how many it may then give. */
const NEAREST_EVENTS = 2_000;
const FEW_EVENTS = 5_000;

/**
 * The same events, for tags that may be rare. Postgres takes a tag that it has no statistics of to be on one event in
 * 200, and would read the whole feed in order. `coalesce` runs each step only if the one before gives no answer.
 */
function taggedSeqsSql(where: string, range: Range, extent: Extent, parameters: Parameters): string {
  const reach = NEAREST_EVENTS + extent.size;
  if (range.through - range.after <= reach) return firstSeqsSql(where, extent);
  const { after, through } = nearestOf(range, reach, extent);
  const near = `${where} AND seq > ${parameters.add(after)} AND seq <= ${parameters.add(through)}`;
  return `SELECT seq FROM unnest(coalesce(
    (SELECT array_agg(seq) FROM (${firstSeqsSql(near, extent)}) near HAVING count(*) > ${extent.size}),
    (WITH tagged AS MATERIALIZED (SELECT seq FROM tidemark.event WHERE ${where})
     SELECT coalesce(array_agg(seq), '{}') FROM (SELECT seq FROM tagged LIMIT ${FEW_EVENTS}) few
     HAVING count(*) < ${FEW_EVENTS}),
    ARRAY(${firstSeqsSql(where, extent)}))) seq ${orderSql(extent)}`;
}

/** Reads a tenant's events from its own spans, and the others by their tags, so that neither passes other tenants'. */
function tenantSeqsSql(
  visibility: Visibility,
  selection: Selection,
  where: string,
  range: Range,
  extent: Extent,
  parameters: Parameters,
) {
  const order = orderSql(extent);
  const { subjectsWithSources } = visibility.readState;
  const subjects = visibleSubjects(visibility)
    .filter((subject) => !isCatalogueSubject(subject) || subjectsWithSources.includes(subject))
    .filter((subject) => selection.mayTake(subject) && tenantOf(visibility, subject) === undefined);
  const own = `SELECT found.seq FROM unnest(${parameters.add(tenantKeysOf(visibility, selection))}::text[]) tenant (key),
    LATERAL (SELECT seq FROM ${tenantEventsSql("tenant.key")} event WHERE ${where} ${order}) found`;
  if (!subjects.length) return `${own} ${order}`;
  const others = `tags && ${parameters.add(eventTags({ subjects }))} AND ${where}`;
  return `${own} UNION ALL (${taggedSeqsSql(others, range, extent, parameters)}) ${order}`;
}

async function searchOnce(
  visibility: Visibility,
  selection: Selection,
  range: Range,
  extent: Extent,
  fromTransactions?: string[],
) {
  const { backwards, db } = extent;
  const parameters = new Parameters();
  const where = `seq > ${parameters.add(range.after)} AND seq <= ${parameters.add(range.through)}
    AND ${selection.sql(visibility, parameters)}
    ${fromTransactions ? `AND ${mayBeOfTransactionsSql(parameters.add(fromTransactions))}` : ""}`;
  const found = tenantSubjects(visibility).some((subject) => selection.mayTake(subject))
    ? tenantSeqsSql(visibility, selection, where, range, extent, parameters)
    : selection.isByKindAlone
      ? taggedSeqsSql(where, range, extent, parameters)
      : firstSeqsSql(where, extent);
  const { seqs, base } = await onlyRow(
    db.query<{ seqs: number[]; base: number }>(
      `SELECT (SELECT base_seq FROM tidemark.feed) AS base, to_json(ARRAY(${found})) AS seqs`,
      parameters.values,
    ),
  );
  if (base > range.after && !backwards) throw resyncRequired("The events after this cursor are no longer retained.");
  return seqs;
}

/**
 * Tests the nearest events, and only if they fill no page starts from the transactions' versions. So the pages within
 * a large transaction do not each cost the whole of it.
 */
async function searchTransactions(visibility: Visibility, selection: Selection, range: Range, extent: Extent) {
  const reach = 2 * extent.size + EVENTS_AT_ONCE;
  if (range.through - range.after <= reach) return searchOnce(visibility, selection, range, extent);
  const found = await searchOnce(visibility, selection, nearestOf(range, reach, extent), extent);
  return found.length > extent.size ? found : searchOnce(visibility, selection, range, extent, selection.transactions);
}

/** The positions of one event more than the extent's size, of those that a selection takes but for its `where`. */
export const search = (visibility: Visibility, selection: Selection, range: Range, extent: Extent) =>
  (selection.transactions ? searchTransactions : searchOnce)(visibility, selection, range, extent);
