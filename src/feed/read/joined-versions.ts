// Loads versions in the statement of their events, which spares a page a round trip and a second look-up of each.
import { lastVersionSql, Version, versionColumns, versionSql } from "../../history/version.ts";
import { MAX_PAGE_BYTES, MAX_PAGE_SIZE } from "../../paging/page-size.ts";
import type { EventOutline, VersionJoin } from "../event.ts";

export const VERSION_OF_EVENT: Record<VersionJoin, string> = {
  snapshot: versionSql("event.record_id", "event.version"),
  record: lastVersionSql("event.record_id"),
};

/** These are loaded before a page is cut to its size, so the longest page of them must fit. Larger ones load later. */
const MOST_BYTES = MAX_PAGE_BYTES / MAX_PAGE_SIZE;

/** For each join, lines of a position, its version's facts and that one's document, with tabs between them. */
export type JoinedRow = Partial<Record<VersionJoin, string | null>>;

/** Joins a table named `event`, and gives the version's `size`. `leftOut` is an array of top-level fields. */
export const joinSql = (join: VersionJoin, leftOut: string) =>
  `LEFT JOIN LATERAL (SELECT v.size, ${versionColumns(`v.document - ${leftOut}`)} FROM ${VERSION_OF_EVENT[join]} v)
    ${join} ON true`;

/** A column of a `JoinedRow`. Postgres writes no tab or line break in JSON. */
export const joinedColumnSql = (join: VersionJoin) =>
  `string_agg(concat_ws(E'\\t', seq, ${join}.facts, ${join}.text), E'\\n') FILTER (WHERE ${join}.size <= ${MOST_BYTES})
    AS ${join}`;

export function attachVersions(events: EventOutline[], row: JoinedRow, joins: readonly VersionJoin[]): void {
  const bySeq = new Map(joins.length ? events.map((event) => [event.seq, event]) : []);
  for (const join of joins) {
    for (const line of row[join]?.split("\n") ?? []) {
      const [seq, facts, text] = line.split("\t") as [string, string, string];
      const event = bySeq.get(Number(seq)) as EventOutline;
      event[join] = new Version(event.recordId, { facts, text });
    }
  }
}
