import { inBatches } from "../cache/batches.ts";
import type { Reader } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { lookupFor } from "../paging/page-size.ts";
import { type VersionKey, versionSql } from "./version.ts";

/** For admins only, so it is no part of a `Version` or an event, which all callers share. */
export interface Authorship {
  actor: string | null;
  reason: string | null;
  transaction: string | null;
}

/** The id of the transaction of a version row named `v`. */
export const TRANSACTION_SQL = "tidemark.transaction_id(v.xact, v.recorded_at)";

const AUTHORSHIP = `SELECT v.actor, v.reason, ${TRANSACTION_SQL} AS transaction
  FROM unnest($1::text[], $2::int[]) WITH ORDINALITY wanted (id, version, place)
  LEFT JOIN LATERAL ${versionSql("wanted.id", "wanted.version")} v ON true ORDER BY wanted.place`;

export const authorshipLoader = (db: Reader) =>
  inBatches(
    ({ version, recordId }: VersionKey) => `${version}/${recordId}`,
    (keys) =>
      lookupFor(db, keys.length)<Authorship>(AUTHORSHIP, [
        keys.map(({ recordId }) => recordId),
        keys.map(({ version }) => version),
      ]),
  );

export function checkTransactionId(id: string): void {
  if (/^\d{1,15}-[1-9]\d{0,18}$/.test(id)) return;
  throw invalid(
    `${JSON.stringify(id)} is not a transaction id. Give the field transaction of a version or a change, such as 1772643600000-7421.`,
  );
}

/** The condition, served by an index, that a version row named `v` is of a transaction in a placeholder's list. */
export const inTransactionsSql = (ids: string) =>
  `v.xact = ANY (ARRAY(SELECT split_part(id, '-', 2)::xid8 FROM unnest(${ids}::text[]) id)) AND ${TRANSACTION_SQL} = ANY (${ids})`;
