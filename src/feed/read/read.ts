import { andThen, filled, type LoadOptions, type MaybePromise } from "../../cache/items.ts";
import { onlyRow, Parameters, type Reader } from "../../db/sql.ts";
import { invalid, TidemarkError } from "../../errors.ts";
import { checkTransactionId } from "../../history/authorship.ts";
import { versionSizes } from "../../history/version-sizes.ts";
import { type Cut, cutPage } from "../../paging/page-size.ts";
import { eventTypes } from "../../records/categories.ts";
import { type EventKey, type EventOutline, type FeedEvent, isWhole } from "../event.ts";
import { resyncRequired } from "../position.ts";
import { type ChangeFilter, type Period, Selection } from "../selection.ts";
import { checkSubject, hiddenSources, hiddenSubjects, type Visibility, visibleSubjects } from "../state/read-state.ts";
import { EVENTS_AT_ONCE } from "./event-store.ts";
import { asServed, keyAsServed } from "./stub.ts";
import { mayBeOfTransactionsSql } from "./transactions.ts";

/** Up to this many events, filtering the cached ones beats a query. */
const SCAN_IN_MEMORY = 2_000;

/** The events with `after < seq <= through`. */
export interface Range {
  after: number;
  through: number;
}

/** A source may be named before its first import; a subject or type that cannot exist is a mistake. */
export function select(visibility: Visibility, filter: ChangeFilter | null | undefined, period: Period) {
  if (filter?.transactions?.length && !visibility.isAdmin) {
    throw new TidemarkError("FORBIDDEN", "ChangeFilter.transactions needs an admin key.", { feature: "admin" });
  }
  filter?.transactions?.forEach(checkTransactionId);
  const { since, until } = period;
  if (since && until && until < since) throw invalid(`until, ${until}, is before since, ${since}.`);
  for (const subject of filter?.subjects ?? []) checkSubject(visibility, subject);
  const known = filter?.types?.length ? visibleSubjects(visibility).flatMap(eventTypes) : [];
  const unknown = filter?.types?.find((type) => !known.includes(type));
  if (unknown !== undefined) throw invalid(`Unknown event type ${JSON.stringify(unknown)}. Use: ${known.join(", ")}.`);
  return new Selection(filter ?? {}, period);
}

function seqsIn({ after, through }: Range, limit: number, backwards: boolean): number[] {
  const seqs: number[] = [];
  const count = Math.min(limit, through - after);
  for (let step = 0; step < count; step++) seqs.push(backwards ? through - step : after + 1 + step);
  return seqs;
}

async function search(
  visibility: Visibility,
  selection: Selection,
  range: Range,
  { size, backwards, db }: Extent,
  fromTransactions?: string[],
) {
  const parameters = new Parameters();
  const { seqs, base } = await onlyRow(
    db.query<{ seqs: number[]; base: number }>(
      `SELECT (SELECT base_seq FROM tidemark.feed) AS base, to_json(ARRAY(
         SELECT seq FROM tidemark.event
         WHERE seq > ${parameters.add(range.after)} AND seq <= ${parameters.add(range.through)}
           AND ${selection.sql(visibility, parameters)}
           ${fromTransactions ? `AND ${mayBeOfTransactionsSql(parameters.add(fromTransactions))}` : ""}
         ORDER BY seq ${backwards ? "DESC" : ""} LIMIT ${size + 1})) AS seqs`,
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
  if (through - after <= reach) return search(visibility, selection, range, extent);
  const nearest = extent.backwards ? { after: through - reach, through } : { after, through: after + reach };
  const found = await search(visibility, selection, nearest, extent);
  return found.length > extent.size ? found : search(visibility, selection, range, extent, selection.transactions);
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

/** Events as the caller gets them. A large one may be an outline. */
function outlinesOf(visibility: Visibility, seqs: number[], options?: LoadOptions): MaybePromise<EventOutline[]> {
  const events = visibility.readState.events.getMany(seqs, options);
  return hiddenSources(visibility).length
    ? andThen(events, (all) => all.map((event) => asServed(visibility, event)))
    : events;
}

/** The keys of the events that the caller may know of. Every reader starts from here, or from `outlinesOf`. */
function keysOf(visibility: Visibility, seqs: number[]): MaybePromise<EventKey[]> {
  const keys = visibility.readState.events.keysOf(seqs);
  const hidden = hiddenSubjects(visibility);
  if (!hidden.length && !hiddenSources(visibility).length) return keys;
  return andThen(keys, (all) =>
    all.flatMap((key) => (hidden.includes(key.subject) ? [] : keyAsServed(visibility, key))),
  );
}

/** The events for keys that this caller was given, whole. A key may be its event already, or an outline of it. */
export function loadEvents(visibility: Visibility, keys: EventKey[], options: LoadOptions): MaybePromise<FeedEvent[]> {
  const outlines = filled(
    keys,
    (key) => ("categories" in key ? (key as EventOutline) : undefined),
    (missing) =>
      outlinesOf(
        visibility,
        missing.map(({ seq }) => seq),
        options,
      ),
  );
  return andThen(outlines, (all) => visibility.readState.events.complete(all));
}

/** The key of one retained event, or null if its subject is hidden. */
export async function findEvent(visibility: Visibility, seq: number): Promise<EventKey | null> {
  if (seq <= visibility.readState.base.seq || seq > visibility.readState.head.seq) return null;
  return (await keysOf(visibility, [seq]))[0] ?? null;
}

/** Takes a few positions at a time, until the events that they give fill a page. */
function gather(seqs: number[], size: number, take: (seqs: number[]) => MaybePromise<EventKey[]>) {
  function from(start: number, before: EventKey[]): MaybePromise<Cut<EventKey>> {
    const end = start + EVENTS_AT_ONCE;
    return andThen(take(seqs.slice(start, end)), (part) => {
      const page = cutPage(start ? before.concat(part) : part, size);
      return page.hasMore || end >= seqs.length ? page : from(end, page.rows);
    });
  }
  return from(0, []);
}

function selected(
  visibility: Visibility,
  selection: Selection,
  range: Range,
  extent: Extent,
): MaybePromise<Cut<EventKey>> {
  const { size, backwards = false } = extent;
  const length = range.through - range.after;
  const keysAt = (seqs: number[]) => keysOf(visibility, seqs);
  const bySql = async (find = search) => gather(await find(visibility, selection, range, extent), size, keysAt);
  if (selection.transactions) return bySql(searchTransactions);
  if (selection.takesAll) {
    // Private tables' events are passed over in memory, unless most are theirs.
    const scanned = hiddenSubjects(visibility).length ? 2 * size + EVENTS_AT_ONCE : size + 1;
    const found = gather(seqsIn(range, scanned, backwards), size, keysAt);
    return andThen(found, (page) => (page.hasMore || length <= scanned ? page : bySql()));
  }
  if (length > SCAN_IN_MEMORY) return bySql();
  return gather(seqsIn(range, SCAN_IN_MEMORY, backwards), size, (seqs) =>
    andThen(outlinesOf(visibility, seqs), (events): MaybePromise<EventKey[]> => {
      if (events.every(isWhole)) return events.filter((event) => selection.matches(event, visibility));
      // An outline has no tags to test.
      const part = { after: Math.min(...seqs) - 1, through: Math.max(...seqs) };
      return search(visibility, selection, part, extent).then((found) =>
        events.filter(({ seq }) => found.includes(seq)),
      );
    }),
  );
}

/** Whether the cache alone shows that an event is not selected. */
export function isKnownUnselected(visibility: Visibility, selection: Selection, seq: number): boolean {
  const cached = visibility.readState.events.cached(seq);
  const event = cached && hiddenSources(visibility).length ? asServed(visibility, cached) : cached;
  return !!event && isWhole(event) && !selection.matches(event, visibility);
}

function cutByVersions({ readState }: Visibility, page: Cut<EventKey>): MaybePromise<Cut<EventKey>> {
  if (page.rows.length < 2) return page;
  const withVersion = page.rows.filter(({ version }) => version);
  return andThen(versionSizes(readState, withVersion), (versions) => {
    let next = 0;
    const sizes = page.rows.map(({ version, size }) => ({ size: version && size + (versions[next++]?.size ?? 0) }));
    const { rows, hasMore } = cutPage(sizes, sizes.length);
    return hasMore ? { rows: page.rows.slice(0, rows.length), hasMore } : page;
  });
}

/** The keys of the first selected events of a range, as many as fit a page. */
export function readEvents(
  visibility: Visibility,
  selection: Selection,
  range: Range,
  extent: Extent,
): MaybePromise<Cut<EventKey>> {
  const found = selected(visibility, selection, range, extent);
  return extent.withVersions ? andThen(found, (page) => cutByVersions(visibility, page)) : found;
}
