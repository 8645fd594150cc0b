// Events do not name their transaction. Their versions do.
import { inTransactionsSql, TRANSACTION_SQL } from "../../history/authorship.ts";
import { versionSql } from "../../history/version.ts";

/** The condition that a row of `tidemark.event` is of a transaction in a placeholder's list. It costs a look-up. */
export const isOfTransactionsSql = (ids: string) => `categories[1] <> subject || '.closing_soon'
  AND (SELECT ${TRANSACTION_SQL} FROM ${versionSql("event.record_id", "event.version")} v) = ANY (${ids})`;

/**
 * A condition that narrows events to those that can be of the transactions, at a few look-ups for each of their versions.
 * No event is published before it occurs, which spares reading a record's earlier events.
 */
export const mayBeOfTransactionsSql = (ids: string) => `seq = ANY (ARRAY(
  SELECT (SELECT e.seq FROM tidemark.event e
    WHERE (e.record_id, e.seq) > (v.record_id, earlier.seq) AND e.record_id <= v.record_id AND e.version >= v.version
    ORDER BY e.record_id, e.seq LIMIT 1)
  FROM tidemark.version v, LATERAL (SELECT coalesce(
    (SELECT seq FROM tidemark.event WHERE published_at < v.valid_from ORDER BY published_at DESC LIMIT 1), 0) AS seq OFFSET 0) earlier
  WHERE ${inTransactionsSql(ids)}))`;
