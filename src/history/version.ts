import type { JsonObject, Status } from "../records/document.ts";
import { JsonText } from "../records/json-text.ts";
import type { Instant } from "../records/time.ts";

export type Removal = "deleted" | "duplicate" | "source_disabled";

export interface VersionKey {
  recordId: string;
  version: number;
}

/** What `VERSION_COLUMNS` selects. */
export type VersionRow = Omit<Version, "document" | "json"> & { text: string };

export class Version<Document = JsonObject> implements VersionKey {
  readonly recordId: string;
  readonly version: number;
  readonly subject: string;
  readonly validFrom: Instant;
  readonly recordedAt: Instant;
  /** The record's own two dates, as of this version. */
  readonly createdAt: Instant;
  readonly updatedAt: Instant;
  readonly cause: string;
  readonly removal: Removal | null;
  readonly canonicalId: string | null;
  readonly size: number;
  /** The document for serving whole, which needs no parsing. */
  readonly json: JsonText;

  constructor(row: VersionRow) {
    this.recordId = row.recordId;
    this.version = row.version;
    this.subject = row.subject;
    this.validFrom = row.validFrom;
    this.recordedAt = row.recordedAt;
    this.createdAt = row.createdAt;
    this.updatedAt = row.updatedAt;
    this.cause = row.cause;
    this.removal = row.removal;
    this.canonicalId = row.canonicalId;
    this.size = row.size;
    this.json = new JsonText(row.text);
  }

  get document(): Document {
    return this.json.value as Document;
  }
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
  v.canonical_id AS "canonicalId", v.size, v.document::text AS text`;

/** A subquery for the last version of the record whose id is the given expression. */
export const lastVersionSql = (id: string) =>
  `(SELECT * FROM tidemark.version WHERE record_id = ${id} COLLATE "C" ORDER BY version DESC LIMIT 1)`;

/** A subquery for one version, which the planner cannot turn into a scan of all history. */
export const versionSql = (id: string, version: string) =>
  `(SELECT * FROM tidemark.version WHERE record_id = ${id} COLLATE "C" AND version = ${version} OFFSET 0)`;
