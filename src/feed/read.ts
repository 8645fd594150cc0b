import { onlyRow, Parameters } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { type Cut, cutPage } from "../history/page-size.ts";
import { type Maybe, noShortcut, type Shortcut } from "../history/shortcut.ts";
import { versionSizes } from "../history/version-sizes.ts";
import { eventTypes } from "../records/categories.ts";
import type { Instant } from "../records/time.ts";
import type { FeedEvent } from "./event.ts";
import { EVENTS_AT_ONCE, isOutline } from "./event-store.ts";
import { resyncRequired } from "./position.ts";
import { type ChangeFilter, Selection } from "./selection.ts";
import { asServed, isStub } from "./stub.ts";
import { checkSubject, hiddenSources, hiddenSubjects, type Sight, visibleSubjects } from "./view.ts";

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
           AND ${selection.sql(sight, parameters)}
         ORDER BY seq ${backwards ? "DESC" : ""} LIMIT ${limit})) AS seqs`,
      parameters.values,
    ),
  );
  if (base > range.after && !backwards) throw resyncRequired("The events after this cursor are no longer retained.");
  return seqs;
}

/** How much of a range to read. */
export interface Extent {
  size: number;
  /** From its end, latest first. */
  backwards?: boolean;
  /** Whether each event's version will be loaded too, and so counts towards the page's bytes. */
  withSnapshots: boolean;
}

const then = <Value, Result>(value: Maybe<Value>, next: (value: Value) => Maybe<Result>): Maybe<Result> =>
  value instanceof Promise ? value.then(next) : next(value);

/** Events as the caller gets them. Every reader loads through here, so none holds what its caller may not see. */
function load(sight: Sight, seqs: number[], options?: { remember: boolean }): Maybe<FeedEvent[]> {
  const events = sight.view.events.getMany(seqs, options);
  return hiddenSources(sight).length ? then(events, (all) => all.map((event) => asServed(sight, event))) : events;
}

/** One retained event, or null if its subject is hidden. A large one may be an outline. */
export async function findEvent(sight: Sight, seq: number): Promise<FeedEvent | null> {
  if (seq <= sight.view.base.seq || seq > sight.view.head.seq) return null;
  const [event] = await load(sight, [seq]);
  return event && !hiddenSubjects(sight).includes(event.subject) ? event : null;
}

/** Takes a few positions at a time, until the events that they give fill a page. */
function gather(seqs: number[], size: number, take: (seqs: number[]) => Maybe<FeedEvent[]>) {
  function from(start: number, before: FeedEvent[]): Maybe<Cut<FeedEvent>> {
    const end = start + EVENTS_AT_ONCE;
    return then(take(seqs.slice(start, end)), (part) => {
      const page = cutPage(start ? before.concat(part) : part, size);
      return page.hasMore || end >= seqs.length ? page : from(end, page.rows);
    });
  }
  return from(0, []);
}

function selected(sight: Sight, selection: Selection, range: Range, extent: Extent, shortcut: Shortcut) {
  const { size, backwards = false } = extent;
  if (selection.takesAll(sight)) {
    const loadMissing = (missing: number[], options: { remember: boolean }) => load(sight, missing, options);
    return gather(seqsIn(range, size + 1, backwards), size, (seqs) => shortcut(seqs, (seq) => seq, loadMissing));
  }
  const bySql = (within: Range) => search(sight, selection, within, size + 1, backwards);
  if (range.through - range.after > SCAN_IN_MEMORY) {
    return bySql(range).then((found) => gather(found, size, (seqs) => load(sight, seqs)));
  }
  return gather(seqsIn(range, SCAN_IN_MEMORY, backwards), size, (seqs) =>
    then(load(sight, seqs), (events) => {
      if (!events.some(isOutline)) return events.filter((event) => selection.matches(event, sight));
      // An outline has no tags to test.
      const part = { after: Math.min(...seqs) - 1, through: Math.max(...seqs) };
      return bySql(part).then((found) => events.filter(({ seq }) => found.includes(seq)));
    }),
  );
}

function cutBySnapshots({ view }: Sight, page: Cut<FeedEvent>): Maybe<Cut<FeedEvent>> {
  if (page.rows.length < 2) return page;
  return then(
    versionSizes(
      view,
      page.rows.filter((event) => !isStub(event)),
    ),
    (snapshots) => {
      let next = 0;
      const sizes = page.rows.map((event) => ({
        size: isStub(event) ? 0 : event.size + (snapshots[next++]?.size ?? 0),
      }));
      const { rows, hasMore } = cutPage(sizes, sizes.length);
      return hasMore ? { rows: page.rows.slice(0, rows.length), hasMore } : page;
    },
  );
}

/** The first selected events of a range, as many as fit a page. Large ones are loaded only once they are known to fit. */
export function readEvents(
  sight: Sight,
  selection: Selection,
  range: Range,
  extent: Extent,
  shortcut = noShortcut,
): Maybe<Cut<FeedEvent>> {
  const found = selected(sight, selection, range, extent, shortcut);
  const fitting = extent.withSnapshots ? then(found, (page) => cutBySnapshots(sight, page)) : found;
  return then(fitting, ({ rows, hasMore }) => then(sight.view.events.complete(rows), (rows) => ({ rows, hasMore })));
}
