import { onlyRow, Parameters } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { DEFAULT_PAGE_SIZE } from "../history/page-size.ts";
import type { Maybe } from "../history/shortcut.ts";
import { eventTypes } from "../records/categories.ts";
import type { Instant } from "../records/time.ts";
import type { FeedEvent } from "./event.ts";
import { resyncRequired } from "./position.ts";
import { type ChangeFilter, Selection } from "./selection.ts";
import { checkSubject, hiddenSubjects, type Sight, visibleSubjects } from "./view.ts";

/** Up to this many events, filtering the cached ones beats a query. */
const SCAN_IN_MEMORY = 2_000;
/** An event's size is known only once it is here. Enough for a page and the look past its end. */
const EVENTS_AT_ONCE = DEFAULT_PAGE_SIZE + 1;

/** The events with `after < seq <= through`. */
export interface Range {
  after: number;
  through: number;
}

/** A source may be named before its first import; a subject or type that cannot exist is a mistake. */
export function select(sight: Sight, filter: ChangeFilter | null | undefined, since: Instant | null | undefined) {
  for (const subject of filter?.subjects ?? []) checkSubject(sight, subject);
  const known = filter?.types?.length ? visibleSubjects(sight).flatMap(eventTypes) : [];
  const unknown = filter?.types?.find((type) => !known.includes(type));
  if (unknown !== undefined) throw invalid(`Unknown event type ${JSON.stringify(unknown)}. Use: ${known.join(", ")}.`);
  return new Selection(filter ?? {}, since ?? undefined);
}

function seqsIn({ after, through }: Range, limit: number, backwards: boolean): number[] {
  const seqs: number[] = [];
  const count = Math.min(limit, through - after);
  for (let step = 0; step < count; step++) seqs.push(backwards ? through - step : after + 1 + step);
  return seqs;
}

async function search(sight: Sight, selection: Selection, range: Range, limit: number, backwards: boolean) {
  const parameters = new Parameters();
  const { seqs, base } = await onlyRow(
    sight.view.db.query<{ seqs: number[]; base: number }>(
      `SELECT (SELECT base_seq FROM tidemark.feed) AS base, to_json(ARRAY(
         SELECT seq FROM tidemark.event
         WHERE seq > ${parameters.add(range.after)} AND seq <= ${parameters.add(range.through)}
           AND ${selection.sql(hiddenSubjects(sight), parameters)}
         ORDER BY seq ${backwards ? "DESC" : ""} LIMIT ${limit})) AS seqs`,
      parameters.values,
    ),
  );
  if (base > range.after && !backwards) throw resyncRequired("The events after this cursor are no longer retained.");
  return seqs;
}

/** How much of a range to read. */
export interface Extent {
  limit: number;
  /** From its end, latest first. */
  backwards?: boolean;
  /** Ends the reading before the limit, once it has more than is wanted. */
  isEnough?(events: FeedEvent[]): boolean;
}

/** Loads a few events at a time, and holds only those that it keeps. */
function gather({ view }: Sight, seqs: number[], { limit, isEnough }: Extent, keeps?: (event: FeedEvent) => boolean) {
  function from(start: number, before: FeedEvent[]): Maybe<FeedEvent[]> {
    const end = start + EVENTS_AT_ONCE;
    function add(part: FeedEvent[]) {
      const events = before.concat(keeps ? part.filter(keeps) : part);
      if (events.length >= limit) return events.slice(0, limit);
      return end >= seqs.length || isEnough?.(events) ? events : from(end, events);
    }
    const part = view.events.getMany(seqs.slice(start, end));
    return part instanceof Promise ? part.then(add) : add(part);
  }
  return !keeps && seqs.length <= EVENTS_AT_ONCE ? view.events.getMany(seqs) : from(0, []);
}

/** The first selected events of a range. */
export function readEvents(sight: Sight, selection: Selection, range: Range, extent: Extent): Maybe<FeedEvent[]> {
  const { limit, backwards = false } = extent;
  const hidden = hiddenSubjects(sight);
  if (selection.takesAll(hidden)) return gather(sight, seqsIn(range, limit, backwards), extent);
  if (range.through - range.after > SCAN_IN_MEMORY) {
    return search(sight, selection, range, limit, backwards).then((seqs) => gather(sight, seqs, extent));
  }
  return gather(sight, seqsIn(range, SCAN_IN_MEMORY, backwards), extent, (event) => selection.matches(event, hidden));
}
