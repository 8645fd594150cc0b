import { andThen, filled, type LoadOptions, type MaybePromise } from "../../cache/items.ts";
import { invalid } from "../../errors.ts";
import { versionSizes } from "../../history/version-sizes.ts";
import { type Cut, cutPage } from "../../paging/page-size.ts";
import { checkFilter } from "../check-filter.ts";
import { type EventKey, type EventOutline, type FeedEvent, isWhole } from "../event.ts";
import { parseWhere, type RowCondition } from "../row-condition.ts";
import { type ChangeFilter, type Period, Selection } from "../selection.ts";
import { hiddenSources, hiddenSubjects, tenantSubjects, type Visibility } from "../state/read-state.ts";
import { EVENTS_AT_ONCE } from "./event-sql.ts";
import { type Extent, type Range, search, tenantKeysOf } from "./search.ts";
import { asServed, keyAsServed } from "./stub.ts";
import { isKnownForeign, narrowed, ownEvents } from "./tenant-events.ts";
import { keyWithOutcome, testEvents, testNewEvents } from "./where.ts";

/** Up to this many events, filtering the cached ones beats a query. */
const SCAN_IN_MEMORY = 2_000;

/** A page with a `where` tests some more events in each round, and ends after a round of this many. */
const MOST_TESTED = 10_000;

/** `reached` is set if it ended before it was full, and says how far it came. */
export type Found = Cut<EventKey> & { reached?: number };

export function select(visibility: Visibility, given: ChangeFilter | null | undefined, period: Period) {
  const filter = given ?? {};
  checkFilter(visibility, filter);
  const { since, until } = period;
  if (since && until && until < since) throw invalid(`until, ${until}, is before since, ${since}.`);
  return new Selection(filter, period, parseWhere(visibility, filter.subjects?.[0] as string, filter.where));
}

export function seqsIn({ after, through }: Range, limit: number, backwards: boolean): number[] {
  const seqs: number[] = [];
  const count = Math.min(limit, through - after);
  for (let step = 0; step < count; step++) seqs.push(backwards ? through - step : after + 1 + step);
  return seqs;
}

/** Events, with stubs for those of hidden sources. A large one may be an outline. */
function storedOutlines(visibility: Visibility, seqs: number[], options?: LoadOptions): MaybePromise<EventOutline[]> {
  const events = visibility.readState.events.getMany(seqs, options);
  return hiddenSources(visibility).length
    ? andThen(events, (all) => all.map((event) => asServed(visibility, event)))
    : events;
}

/** Events as the caller gets them, without other tenants'. */
function outlinesOf(visibility: Visibility, seqs: number[]): MaybePromise<EventOutline[]> {
  const events = storedOutlines(visibility, seqs);
  return tenantSubjects(visibility).length ? andThen(events, (all) => ownEvents(visibility, all, narrowed)) : events;
}

/** The keys of the events that the caller may know of. Every reader starts from here, or from `outlinesOf`. */
function keysOf(visibility: Visibility, seqs: number[], extent?: Extent): MaybePromise<EventKey[]> {
  const { first, withVersions } = extent ?? {};
  const isLoaded = first?.length === seqs.length && first.every(({ seq }, index) => seq === seqs[index]);
  let keys = isLoaded ? first : visibility.readState.events.keysOf(seqs, withVersions);
  if (tenantSubjects(visibility).length) keys = andThen(keys, (all) => ownEvents(visibility, all, (key) => key));
  const hidden = hiddenSubjects(visibility);
  if (!hidden.length && !hiddenSources(visibility).length) return keys;
  return andThen(keys, (all) =>
    all.flatMap((key) => (hidden.includes(key.subject) ? [] : keyAsServed(visibility, key))),
  );
}

/** The events for keys that this caller was given, whole. A key may be its event already, or an outline of it. */
export function loadEvents(visibility: Visibility, keys: EventKey[], options: LoadOptions): MaybePromise<FeedEvent[]> {
  const { events } = visibility.readState;
  const outlines = filled(
    keys,
    (key) => ("categories" in key ? (key as EventOutline) : undefined),
    (missing) =>
      storedOutlines(
        visibility,
        missing.map(({ seq }) => seq),
        options,
      ),
  );
  if (!keys.some(({ tenant, hasLeftFilter }) => tenant || hasLeftFilter)) {
    return andThen(outlines, (all) => events.complete(all));
  }
  const narrow = (all: EventOutline[]) => all.map((event, index) => narrowed(keys[index] as EventKey, event));
  // Before, so that another tenant's large values are not loaded, and after, because what is loaded is as stored.
  return andThen(outlines, (all) => andThen(events.complete(narrow(all)), (whole) => narrow(whole) as FeedEvent[]));
}

/** The key of one retained event, or null if the caller may not know of it. */
export async function findEvent(visibility: Visibility, seq: number): Promise<EventKey | null> {
  if (seq <= visibility.readState.base.seq || seq > visibility.readState.head.seq) return null;
  return (await keysOf(visibility, [seq]))[0] ?? null;
}

export const firstTakeOf = (size: number) => Math.min(size + 1, EVENTS_AT_ONCE);

/** Takes a few positions at a time, until the events that they give fill a page. */
function gather(seqs: number[], size: number, take: (seqs: number[]) => MaybePromise<EventKey[]>) {
  function from(start: number, before: EventKey[]): MaybePromise<Cut<EventKey>> {
    const end = start ? start + EVENTS_AT_ONCE : firstTakeOf(size);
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
  const keysAt = (seqs: number[]) => keysOf(visibility, seqs, extent);
  const bySql = async () => gather(await search(visibility, selection, range, extent), size, keysAt);
  if (selection.transactions) return bySql();
  const hasTenants = tenantSubjects(visibility).length > 0;
  // Most events in memory are other tenants'.
  if (hasTenants && length > EVENTS_AT_ONCE && tenantKeysOf(visibility, selection).length) return bySql();
  if (selection.takesAll) {
    // Private tables' events are passed over in memory, unless most are theirs.
    const scanned = hasTenants || hiddenSubjects(visibility).length ? 2 * size + EVENTS_AT_ONCE : size + 1;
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

async function selectedWhere(
  visibility: Visibility,
  selection: Selection,
  where: RowCondition,
  range: Range,
  extent: Extent,
): Promise<Found> {
  const { size, backwards, db } = extent;
  let rows: EventKey[] = [];
  for (let rest = range, count = Math.max(size, EVENTS_AT_ONCE); ; count = Math.min(4 * count, MOST_TESTED)) {
    const part = { ...extent, size: count };
    const near = rest.through - rest.after <= EVENTS_AT_ONCE && (await selected(visibility, selection, rest, part));
    const seqs = near ? near.rows.map(({ seq }) => seq) : await search(visibility, selection, rest, part);
    const reached = seqs.at(-1);
    if (reached === undefined) return { rows, hasMore: false };
    const outcomes = await (near ? testNewEvents(visibility.readState, db, where, seqs) : testEvents(db, where, seqs));
    const passing = seqs.filter((seq) => outcomes.has(seq));
    const more = await gather(passing, size, (some) =>
      andThen(keysOf(visibility, some), (keys) =>
        keys.flatMap((key) => keyWithOutcome(key, outcomes.get(key.seq) as number) ?? []),
      ),
    );
    const page = cutPage(rows.concat(more.rows), size);
    rows = page.rows;
    if (page.hasMore || more.hasMore) return { rows, hasMore: true };
    if (!(near ? near.hasMore : seqs.length > count)) return page;
    // A page that is read backwards has no cursor to go on from but its first event's.
    if (count === MOST_TESTED && !backwards) return { rows, hasMore: true, reached };
    rest = backwards ? { ...rest, through: reached - 1 } : { ...rest, after: reached };
  }
}

/** Whether the cache alone shows that an event is not selected. */
export function isKnownUnselected(visibility: Visibility, selection: Selection, seq: number): boolean {
  const cached = visibility.readState.events.cached(seq);
  const isForeign = cached && tenantSubjects(visibility).length ? isKnownForeign(visibility, cached) : undefined;
  if (isForeign !== undefined) return isForeign || !selection.mayTake((cached as EventOutline).subject);
  const event = cached && hiddenSources(visibility).length ? asServed(visibility, cached) : cached;
  return !!event && isWhole(event) && !selection.matches(event, visibility);
}

function cutByVersions({ readState }: Visibility, page: Found): MaybePromise<Found> {
  if (page.rows.length < 2) return page;
  const unsized = page.rows.filter(({ version, versionSize }) => version && versionSize === undefined);
  return andThen(versionSizes(readState, unsized), (versions) => {
    let next = 0;
    const sizes = page.rows.map(({ version, size, versionSize }) => ({
      size: version && size + (versionSize ?? versions[next++]?.size ?? 0),
    }));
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
): MaybePromise<Found> {
  const { where } = selection;
  const found = where
    ? selectedWhere(visibility, selection, where, range, extent)
    : selected(visibility, selection, range, extent);
  return extent.withVersions ? andThen(found, (page) => cutByVersions(visibility, page)) : found;
}
