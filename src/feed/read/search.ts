// Finds selected events in the database.
import { onlyRow, Parameters, type Reader } from "../../db/sql.ts";
import { resyncRequired } from "../position.ts";
import { eventTags, type Selection } from "../selection.ts";
import { tenantOf, tenantSubjects, type Visibility, visibleSubjects } from "../state/read-state.ts";
import { EVENTS_AT_ONCE } from "./event-store.ts";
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
  /** For a search of the table, which may take long. */
  db: Reader;
}

/** The caller's keys as a tenant of the tables whose events it may select. */
export const tenantKeysOf = (visibility: Visibility, selection: Selection) =>
  tenantSubjects(visibility).flatMap(
    (subject) => (selection.mayTake(subject) && tenantOf(visibility, subject)?.key) || [],
  );

/** Reads a tenant's events from its own spans, and the others by their tags, so that neither passes other tenants'. */
function tenantSeqsSql(
  visibility: Visibility,
  selection: Selection,
  where: string,
  order: string,
  parameters: Parameters,
) {
  const subjects = visibleSubjects(visibility).filter(
    (subject) => selection.mayTake(subject) && tenantOf(visibility, subject) === undefined,
  );
  const own = `SELECT found.seq FROM unnest(${parameters.add(tenantKeysOf(visibility, selection))}::text[]) tenant (key),
    LATERAL (SELECT seq FROM ${tenantEventsSql("tenant.key")} event WHERE ${where} ${order}) found`;
  if (!subjects.length) return `${own} ${order}`;
  const tags = parameters.add(eventTags({ subjects }));
  return `${own} UNION ALL (SELECT seq FROM tidemark.event WHERE tags && ${tags} AND ${where} ${order}) ${order}`;
}

async function searchOnce(
  visibility: Visibility,
  selection: Selection,
  range: Range,
  { size, backwards, db }: Extent,
  fromTransactions?: string[],
) {
  const parameters = new Parameters();
  const where = `seq > ${parameters.add(range.after)} AND seq <= ${parameters.add(range.through)}
    AND ${selection.sql(visibility, parameters)}
    ${fromTransactions ? `AND ${mayBeOfTransactionsSql(parameters.add(fromTransactions))}` : ""}`;
  const order = `ORDER BY seq ${backwards ? "DESC" : ""} LIMIT ${size + 1}`;
  const found = tenantSubjects(visibility).some((subject) => selection.mayTake(subject))
    ? tenantSeqsSql(visibility, selection, where, order, parameters)
    : `SELECT seq FROM tidemark.event WHERE ${where} ${order}`;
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
  const { after, through } = range;
  const reach = 2 * extent.size + EVENTS_AT_ONCE;
  if (through - after <= reach) return searchOnce(visibility, selection, range, extent);
  const nearest = extent.backwards ? { after: through - reach, through } : { after, through: after + reach };
  const found = await searchOnce(visibility, selection, nearest, extent);
  return found.length > extent.size ? found : searchOnce(visibility, selection, range, extent, selection.transactions);
}

/** The positions of one event more than the extent's size, of those that a selection takes but for its `where`. */
export const search = (visibility: Visibility, selection: Selection, range: Range, extent: Extent) =>
  (selection.transactions ? searchTransactions : searchOnce)(visibility, selection, range, extent);
