import type { JsonObject, Status } from "../records/document.ts";
import type { Instant } from "../records/time.ts";

export type Removal = "deleted" | "duplicate" | "source_disabled";

export interface VersionKey {
  recordId: string;
  version: number;
}

export interface Version<Document = JsonObject> extends VersionKey {
  subject: string;
  validFrom: Instant;
  recordedAt: Instant;
  /** The record's own two dates, as of this version. */
  createdAt: Instant;
  updatedAt: Instant;
  cause: string;
  removal: Removal | null;
  canonicalId: string | null;
  size: number;
  document: Document;
}

export interface Tombstone extends VersionKey {
  removal: Removal | "left_filter";
  canonicalId?: string | null;
  currentStatus?: Status;
}

export const tombstoneOf = ({
  recordId,
  version,
  removal,
  canonicalId,
}: VersionKey & Pick<Version, "removal" | "canonicalId">): Tombstone | null =>
  removal && { recordId, version, removal, canonicalId };

/** Of a version row named `v`. */
export const VERSION_COLUMNS = `v.record_id AS "recordId", v.version, v.subject, v.valid_from AS "validFrom",
  v.recorded_at AS "recordedAt", v.created_at AS "createdAt", v.updated_at AS "updatedAt", v.cause, v.removal,
  v.canonical_id AS "canonicalId", v.size, v.document`;

/** A subquery for the last version of the record whose id is the given expression. */
export const lastVersionSql = (id: string) =>
  `(SELECT * FROM tidemark.version WHERE record_id = ${id} COLLATE "C" ORDER BY version DESC LIMIT 1)`;

/** A subquery for one version, which the planner cannot turn into a scan of all history. */
export const versionSql = (id: string, version: string) =>
  `(SELECT * FROM tidemark.version WHERE record_id = ${id} COLLATE "C" AND version = ${version} OFFSET 0)`;
