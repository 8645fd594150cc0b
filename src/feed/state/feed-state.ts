import type { Instant } from "../../records/time.ts";
import type { PublishedPosition } from "../position.ts";
import { ACCESS_STAMP_SQL } from "./access-rules.ts";

/** What one snapshot says of the feed's ends and of what may be served. */
export interface FeedState {
  head: PublishedPosition;
  /** The last pruned event, or position 0. */
  base: PublishedPosition;
  prunedOccurredAt: Instant | null;
  publicSubjects: string[];
  privateSubjects: string[];
  /** Any other catalogue subject has no events. */
  subjectsWithSources: string[];
  disabledSources: string[];
  /** By source, for each of those. */
  disabledAt: Record<string, Instant>;
  /** Changes with any source. */
  sourcesStamp: string | null;
  /** Changes with any `access` rule. */
  accessStamp: string | null;
  /** Rises when values are taken out of history, which is otherwise cached for good. */
  redactions: number;
  /** Changes when a dump is restored. */
  tableId: number;
}

/** Equal for two states that give every caller the same of an event. */
export const servingOf = (state: FeedState) =>
  JSON.stringify([
    state.publicSubjects,
    state.privateSubjects,
    state.subjectsWithSources,
    state.disabledAt,
    state.redactions,
  ]);

/** Whether the feed row named `feed` has come through the position ($1, $2), as far as its retained events tell. */
export const CONTINUES_SQL = `($1 < feed.base_seq OR $2 = CASE $1 WHEN feed.base_seq THEN feed.base_nonce
  ELSE (SELECT nonce FROM tidemark.event WHERE seq = $1) END)`;

/** A `FeedState`, as JSON, from a feed row named `feed`. */
export const STATE_SQL = `json_build_object(
  'head', json_build_object('seq', feed.head_seq, 'nonce', feed.head_nonce, 'publishedAt', tidemark.iso(feed.head_published_at)),
  'base', json_build_object('seq', feed.base_seq, 'nonce', feed.base_nonce, 'publishedAt', tidemark.iso(feed.base_published_at)),
  'prunedOccurredAt', tidemark.iso(feed.pruned_occurred_at),
  'publicSubjects', ARRAY(SELECT name FROM tidemark.subject WHERE public),
  'privateSubjects', ARRAY(SELECT name FROM tidemark.subject WHERE NOT public),
  'subjectsWithSources', ARRAY(SELECT DISTINCT subject FROM tidemark.source ORDER BY 1),
  'disabledSources', ARRAY(SELECT id FROM tidemark.source WHERE NOT enabled),
  'disabledAt', (SELECT coalesce(json_object_agg(id, tidemark.iso(coalesce(disabled_at, 'epoch'))), '{}')
    FROM tidemark.source WHERE NOT enabled),
  'sourcesStamp', (SELECT count(*) || ' ' || sum(xmin::text::bigint) FROM tidemark.source),
  'accessStamp', ${ACCESS_STAMP_SQL},
  'redactions', feed.redactions,
  'tableId', feed.tableoid::bigint)`;
