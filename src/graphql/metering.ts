import { defaultFieldResolver, type GraphQLSchema, getNullableType, isListType, isObjectType } from "graphql";
import { filled } from "../history/shortcut.ts";
import type { Version, VersionKey } from "../history/version.ts";
import type { VersionSource } from "../history/version-store.ts";
import type { Instant } from "../records/time.ts";
import type { Context } from "./context.ts";
import { LOADING_BYTES } from "./reading.ts";
import { isPaged } from "./weights.ts";

/** A version is taken to be as large as another of its record, and never so small that over 1,000 load at once. */
const sizeLike = ({ size }: Version) => Math.max(size, LOADING_BYTES / 1_000);

const VERSIONS_AT_ONCE = 10;

/** Reads a record's versions within the request's budget. */
export function versionsOf({ view, reading }: Context, sibling: Version): VersionSource {
  function getMany(keys: VersionKey[]): Version[] | Promise<Version[]> {
    if (keys.length <= VERSIONS_AT_ONCE) {
      return reading.load(() => view.versions.getMany(keys), keys.length * sizeLike(sibling));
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

export const loadVersion = ({ view, reading }: Context, key: VersionKey, sibling?: Version) =>
  reading.load(() => view.versions.get(key), sibling && sizeLike(sibling));

export const loadVersionAsOf = ({ view, reading }: Context, last: Version, at: Instant) =>
  reading.load(() => view.versions.asOf(last, at), sizeLike(last));

/** Counts a record that was asked for by itself towards the quota, if it exists. */
export function served<Found>(context: Context, found: Found | Promise<Found>): Found | Promise<Found> {
  if (found instanceof Promise) return found.then((awaited) => served(context, awaited));
  if (found) context.reading.served++;
  return found;
}

/** Puts every page at the root, and every list inside a record, under the request's budget. */
export function metered(schema: GraphQLSchema): GraphQLSchema {
  for (const type of Object.values(schema.getTypeMap())) {
    if (!isObjectType(type) || /^__|Connection$/.test(type.name)) continue;
    for (const field of Object.values(type.getFields())) {
      const { resolve = defaultFieldResolver } = field;
      if (type === schema.getQueryType()) {
        if (!isPaged(field)) continue;
        field.resolve = (root, args, context: Context, info) =>
          context.reading.load(() => resolve(root, args, context, info), LOADING_BYTES / 2);
      } else if (isListType(getNullableType(field.type))) {
        field.resolve = (parent, args, context: Context, info) => {
          const items = resolve(parent, args, context, info);
          const { reading } = context;
          if (!(items instanceof Promise)) return reading.list(items);
          return items.then((all) => reading.list(all));
        };
      }
    }
  }
  return schema;
}
