// The events of a table with an `access` rule, as one tenant gets them.
import { inBatches } from "../../cache/batches.ts";
import { type Cache, KEY_BYTES, newPrefix } from "../../cache/cache.ts";
import { andThen, filled, type MaybePromise } from "../../cache/items.ts";
import { lookupFor } from "../../paging/page-size.ts";
import { type EventKey, type EventOutline, type FeedEvent, isWhole, type Move } from "../event.ts";
import { eventTags } from "../selection.ts";
import { type ReadState, tenantOf, type Visibility } from "../state/read-state.ts";

/** An event is of one tenant, or of two if its row changed hands. */
type Share = [tenant: string, version: number, move: Move | null];

const SHARES = `SELECT (SELECT coalesce(json_agg(json_build_array(tenant, version, move)), '[]') FROM tidemark.tenant_span
    WHERE record_id = wanted.id COLLATE "C" AND seq = wanted.seq AND (version > 0 OR move = 'left')) AS shares
  FROM unnest($1::text[], $2::bigint[]) wanted (id, seq)`;

const PREFIX = newPrefix();

const nameOf = ({ accessStamp }: ReadState, seq: number) => `${seq}${PREFIX}${accessStamp}`;

const loaders = new WeakMap<Cache, (keys: EventKey[]) => Promise<Share[][]>>();

/** Whose events are. All subscribers of a node ask at once, and share one statement. */
function sharesOf(readState: ReadState, keys: EventKey[]): MaybePromise<Share[][]> {
  const { cache, sharedDb } = readState;
  const load =
    loaders.get(cache) ??
    inBatches(
      ({ seq }: EventKey) => String(seq),
      async (missing) => {
        const values = [missing.map(({ recordId }) => recordId), missing.map(({ seq }) => seq)];
        const rows = await lookupFor(sharedDb, missing.length)<{ shares: Share[] }>(SHARES, values);
        return rows.map(({ shares }) => shares);
      },
    );
  loaders.set(cache, load);
  return filled(
    keys,
    ({ seq }) => cache.get<Share[]>(nameOf(readState, seq)),
    async (missing) => {
      const found = await load(missing);
      for (const [index, { seq }] of missing.entries()) {
        const name = nameOf(readState, seq);
        if (!cache.get(name)) cache.set(name, found[index] as Share[], KEY_BYTES);
      }
      return found;
    },
  );
}

/** Whether the cache alone shows that an event is another tenant's. Undefined for a table without a rule. */
export function isKnownForeign(visibility: Visibility, { seq, subject }: EventKey): boolean | undefined {
  const tenant = tenantOf(visibility, subject);
  if (!tenant) return tenant === null || undefined;
  const shares = visibility.readState.cache.get<Share[]>(nameOf(visibility.readState, seq));
  return !!shares && !shares.some(([key]) => key === tenant.key);
}

/**
 * Leaves out other tenants' events. `narrow` makes what the caller gets of one of its own, from the event and the key
 * that it has for this tenant.
 */
export function ownEvents<Event extends EventKey>(
  visibility: Visibility,
  events: Event[],
  narrow: (key: EventKey, event: Event) => Event,
): MaybePromise<Event[]> {
  const tenants = events.map(({ subject }) => tenantOf(visibility, subject));
  const ruled = events.filter((_, index) => tenants[index]);
  return andThen(sharesOf(visibility.readState, ruled), (shares) => {
    let next = 0;
    return events.flatMap((event, index) => {
      const tenant = tenants[index];
      if (!tenant) return tenant === null ? [] : event;
      const [, version, move] = shares[next++]?.find(([key]) => key === tenant.key) ?? [];
      if (version === undefined) return [];
      const { seq, nonce, subject, recordId } = event;
      // The size of a move would tell of the other tenant's values.
      const key = { seq, nonce, subject, recordId, version, size: move ? 0 : event.size, tenant: tenant.key, move };
      return narrow(key, event);
    });
  });
}

const kindOf = ({ move, version }: EventKey) => (move === "left" ? "removed" : version === 1 ? "created" : "restored");

/** The same, from a row of `tidemark.tenant_span` named `span`. */
const KIND_SQL = "CASE WHEN span.move = 'left' THEN 'removed' WHEN span.version = 1 THEN 'created' ELSE 'restored' END";

/** An event as its key says that the caller gets it. A row that came or went has no changes, which span two tenants. */
export function narrowed(key: EventKey, event: EventOutline): EventOutline {
  const { tenant, move, version, size, hasLeftFilter } = key;
  if (tenant === undefined && !hasLeftFilter) return event;
  const { seq, nonce, subject, recordId, publishedAt, occurredAt, cause, canonicalId, categories } = event;
  const removal = event.removal ?? (hasLeftFilter || move === "left" ? "left_filter" : null);
  const outline: EventOutline = {
    ...{ seq, nonce, subject, recordId, publishedAt, occurredAt, cause, canonicalId, categories },
    ...{ tenant, move, version, size, hasLeftFilter, removal },
  };
  if (move) {
    const types = [`${subject}.${kindOf(key)}`];
    const tags = eventTags({ types, subjects: [subject], sources: [subject] });
    return { ...outline, categories: types, tags, changes: [], summary: null } as FeedEvent;
  }
  if (!isWhole(event)) return outline;
  return { ...outline, tags: event.tags, changes: event.changes, summary: event.summary } as FeedEvent;
}

/** A tenant's events, with the columns of `tidemark.event` that filters read. `tenant` is an expression for its key. */
export const tenantEventsSql = (tenant: string) => `(
  SELECT span.seq, span.record_id, e.subject, e.occurred_at, e.categories,
    CASE WHEN span.move IS NULL THEN e.tags
      ELSE ARRAY['type=' || e.subject || '.' || ${KIND_SQL}, 'subject=' || e.subject, 'source=' || e.subject] END AS tags
  FROM tidemark.tenant_span span, LATERAL (SELECT * FROM tidemark.event WHERE seq = span.seq OFFSET 0) e
  WHERE span.tenant = ${tenant} AND (span.version > 0 OR span.move = 'left'))`;
