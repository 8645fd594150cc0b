import {
  defaultFieldResolver,
  type GraphQLSchema,
  getNullableType,
  isIntrospectionType,
  isListType,
  isObjectType,
} from "graphql";
import { allOf, andThen, filled, type LoadOptions, type MaybePromise } from "../cache/items.ts";
import { canSee } from "../feed/state/read-state.ts";
import type { Version, VersionKey } from "../history/version.ts";
import type { VersionSource } from "../history/version-store.ts";
import { MAX_PAGE_BYTES } from "../paging/page-size.ts";
import { MAX_RECORD_BYTES } from "../records/fields.ts";
import type { Instant } from "../records/time.ts";
import { LOADING_BYTES } from "./budget.ts";
import type { Context } from "./context.ts";
import { policyOf } from "./policy.ts";

/** A version is taken to be as large as another of its record, and never so small that over 1,000 load at once. */
const sizeLike = ({ size }: Version) => Math.max(size, LOADING_BYTES / 1_000);

const VERSIONS_AT_ONCE = 10;

/** Reads a record's versions within the request's budget. */
export function versionsOf({ readState, budget }: Context, sibling: Version): VersionSource {
  function getMany(keys: VersionKey[]): Version[] | Promise<Version[]> {
    if (keys.length <= VERSIONS_AT_ONCE) {
      return budget.load(() => readState.versions.getMany(keys), keys.length * sizeLike(sibling));
    }
    const parts = [];
    for (let from = 0; from < keys.length; from += VERSIONS_AT_ONCE) {
      parts.push(getMany(keys.slice(from, from + VERSIONS_AT_ONCE)));
    }
    return Promise.all(parts).then((versions) => versions.flat());
  }
  // One that is too large for the cache would be loaded, and held, a second time.
  const atHand = ({ version }: VersionKey) => (version === sibling.version ? sibling : undefined);
  return { getMany: (keys) => filled(keys, atHand, getMany) };
}

const nameOf = ({ recordId, version }: VersionKey) => `${version} ${recordId}`;
const lastNameOf = (recordId: string) => `last ${recordId}`;

export const loadVersion = ({ readState, budget, preloaded }: Context, key: VersionKey, sibling?: Version) =>
  preloaded?.get(nameOf(key)) ?? budget.load(() => readState.versions.get(key), sibling && sizeLike(sibling));

/** Loads the versions of a page that was cut to their sizes, for `loadVersion` to find. */
export function preloadVersions(context: Context, keys: VersionKey[], options: LoadOptions): MaybePromise<unknown> {
  context.preloaded ??= new Map();
  const { readState, budget, preloaded } = context;
  const keep = (versions: Version[]) =>
    versions.filter((version) => version && preloaded.set(nameOf(version), version));
  // One list at a time, so that a version in several is read, and counted, once.
  context.preloading = andThen(context.preloading, () => {
    const missing = preloaded.size ? keys.filter((key) => !preloaded.has(nameOf(key))) : keys;
    return budget.load(() => andThen(readState.versions.getMany(missing, options), keep), MAX_PAGE_BYTES);
  });
  return context.preloading;
}

/** As many as may be on their way at once, whatever their sizes. */
const RECORDS_AT_ONCE = LOADING_BYTES / MAX_RECORD_BYTES;

/** Loads the last versions of records, for `findVisible` to find. */
export function preloadRecords(context: Context, ids: string[]): MaybePromise<unknown> {
  context.preloaded ??= new Map();
  const { readState, budget, preloaded } = context;
  // As in `findVisible`, a hidden record counts towards no limit.
  const keep = (versions: (Version | null)[]) =>
    versions.filter((last) => last && canSee(context, last) && preloaded.set(lastNameOf(last.recordId), last));
  const loads = [];
  for (let from = 0; from < ids.length; from += RECORDS_AT_ONCE) {
    const some = ids.slice(from, from + RECORDS_AT_ONCE);
    loads.push(budget.load(() => andThen(readState.versions.lastOfMany(some), keep), some.length * MAX_RECORD_BYTES));
  }
  return allOf(loads);
}

export const loadVersionAsOf = ({ readState, budget }: Context, last: Version, at: Instant) =>
  budget.load(() => readState.versions.asOf(last, at), sizeLike(last));

/** A record's last version, or the one asked for, if it exists and the caller may see it. */
export function findVisible(
  context: Context,
  { recordId, version }: Pick<VersionKey, "recordId"> & { version?: number },
  sibling?: Version,
) {
  const preloaded = version === undefined && context.preloaded?.get(lastNameOf(recordId));
  if (preloaded) return preloaded;
  const { versions } = context.readState;
  // Inside the load, so that a hidden record's size counts towards no limit.
  const load = () =>
    andThen(version === undefined ? versions.last(recordId) : versions.get({ recordId, version }), (found) =>
      found && canSee(context, found) ? found : null,
    );
  return context.budget.load(load, sibling && sizeLike(sibling));
}

/** Counts a record that was asked for by itself towards the quota, if it exists. */
export function served<Found>(context: Context, found: Found | Promise<Found>): Found | Promise<Found> {
  if (found instanceof Promise) return found.then((awaited) => served(context, awaited));
  if (found) context.served.records++;
  return found;
}

/** Reads a page at the root. Two are read at a time. */
export const loadPage = <Page>({ budget }: Context, read: () => Promise<Page>) => budget.load(read, LOADING_BYTES / 2);

/** Puts every list under the request's budget, but for pages, which their sizes bound. */
export function withListsCounted(schema: GraphQLSchema): GraphQLSchema {
  for (const type of Object.values(schema.getTypeMap())) {
    if (!isObjectType(type) || isIntrospectionType(type)) continue;
    for (const field of Object.values(type.getFields())) {
      if (!isListType(getNullableType(field.type)) || policyOf(field).itemCost) continue;
      const { resolve = defaultFieldResolver } = field;
      field.resolve = (parent, args, context: Context, info) => {
        const items = resolve(parent, args, context, info) as Partial<PromiseLike<unknown>> | null | undefined;
        // Prisma's promises are not JavaScript's.
        return items?.then
          ? Promise.resolve(items).then((all) => context.budget.list(all))
          : context.budget.list(items);
      };
    }
  }
  return schema;
}
