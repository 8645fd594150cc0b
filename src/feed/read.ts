import { onlyRow, Parameters } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { eventTypes } from "../records/categories.ts";
import type { Instant } from "../records/time.ts";
import type { FeedEvent } from "./event.ts";
import { resyncRequired } from "./position.ts";
import { type ChangeFilter, Selection } from "./selection.ts";
import { checkSubject, hiddenSubjects, type Sight, visibleSubjects } from "./view.ts";

/** Up to this many events, filtering the cached ones beats a query. */
const SCAN_IN_MEMORY = 2_000;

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
  return sight.view.events.getMany(seqs);
}

/** The first `limit` selected events of a range, from its start or, latest first, from its end. */
export function readEvents(
  sight: Sight,
  selection: Selection,
  range: Range,
  limit: number,
  backwards = false,
): FeedEvent[] | Promise<FeedEvent[]> {
  const hidden = hiddenSubjects(sight);
  if (selection.takesAll(hidden)) return sight.view.events.getMany(seqsIn(range, limit, backwards));
  if (range.through - range.after > SCAN_IN_MEMORY) return search(sight, selection, range, limit, backwards);
  const keep = (events: FeedEvent[]) => events.filter((event) => selection.matches(event, hidden)).slice(0, limit);
  const events = sight.view.events.getMany(seqsIn(range, SCAN_IN_MEMORY, backwards));
  return events instanceof Promise ? events.then(keep) : keep(events);
}
