import { inBatches } from "../cache/batches.ts";
import { type Cache, KEY_BYTES, newPrefix } from "../cache/cache.ts";
import { filled, type MaybePromise } from "../cache/items.ts";
import type { Reader } from "../db/sql.ts";
import { lookupFor } from "../paging/page-size.ts";
import { tenantHistorySql } from "./history-sql.ts";
import { type VersionKey, versionSql } from "./version.ts";

const SIZES = `SELECT (SELECT size FROM ${versionSql("wanted.id", "wanted.version")} v)
  FROM unnest($1::text[], $2::int[]) wanted (id, version)`;

const SIZES_FOR_TENANTS = `SELECT CASE WHEN wanted.tenant IS NULL THEN (SELECT size FROM ${versionSql("wanted.id", "wanted.version")} v)
    ELSE (SELECT size FROM ${versionSql("wanted.id", "wanted.version", tenantHistorySql("wanted.tenant"))} v) END AS size
  FROM unnest($1::text[], $2::int[], $3::text[]) wanted (id, version, tenant)`;

const PREFIX = newPrefix();

type Sized = { size: number };

export interface SizeSource {
  /** Not one request's reader: all callers share the loader, which outlasts the request that made it. */
  sharedDb: Reader;
  cache: Cache;
}

const nameOf = ({ recordId, version, tenant }: VersionKey) =>
  tenant === undefined ? version + PREFIX + recordId : `${tenant} ${version}${PREFIX}${recordId}`;

const loaders = new WeakMap<Cache, (keys: VersionKey[]) => Promise<Sized[]>>();

/** The sizes of versions that are known to exist, without their documents. */
export function versionSizes({ sharedDb, cache }: SizeSource, keys: VersionKey[]): MaybePromise<Sized[]> {
  const load =
    loaders.get(cache) ??
    inBatches(nameOf, async (missing: VersionKey[]) => {
      const values = [missing.map(({ recordId }) => recordId), missing.map(({ version }) => version)];
      const tenants = missing.map(({ tenant }) => tenant ?? null);
      const lookup = lookupFor(sharedDb, missing.length)<Sized>;
      const rows = await (tenants.some(Boolean)
        ? lookup(SIZES_FOR_TENANTS, [...values, tenants])
        : lookup(SIZES, values));
      for (const [index, row] of rows.entries()) cache.set(nameOf(missing[index] as VersionKey), row, KEY_BYTES);
      return rows;
    });
  loaders.set(cache, load);
  return filled(keys, (key) => cache.get<Sized>(nameOf(key)), load);
}
