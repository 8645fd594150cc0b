// Loads events' versions in the statement of the events, which spares a page a round trip and a second look-up of each.
import { Version, versionColumns, versionSql } from "../../history/version.ts";
import { MAX_PAGE_BYTES, MAX_PAGE_SIZE } from "../../paging/page-size.ts";
import type { EventOutline } from "../event.ts";

/** These are loaded before a page is cut to its size, so the longest page of them must fit. Larger ones load later. */
const MOST_BYTES = MAX_PAGE_BYTES / MAX_PAGE_SIZE;

/** Joins a table named `event`, and gives `snapshot.size`. `leftOut` is an array of top-level fields. */
export const joinSnapshotSql = (leftOut: string) => `LEFT JOIN LATERAL (
  SELECT v.size, ${versionColumns(`v.document - ${leftOut}`)} FROM ${versionSql("event.record_id", "event.version")} v
) snapshot ON true`;

/** Lines of a position, its version's facts and its document. Postgres writes no tab or line break in JSON. */
export const SNAPSHOTS_SQL = `string_agg(concat_ws(E'\\t', seq, snapshot.facts, snapshot.text), E'\\n')
  FILTER (WHERE snapshot.size <= ${MOST_BYTES})`;

export function attachSnapshots(events: EventOutline[], lines: string): void {
  const bySeq = new Map(events.map((event) => [event.seq, event]));
  for (const line of lines.split("\n")) {
    const [seq, facts, text] = line.split("\t") as [string, string, string];
    const event = bySeq.get(Number(seq)) as EventOutline;
    event.snapshot = new Version(event.recordId, { facts, text });
  }
}
