import type { MaybePromise } from "../cache/items.ts";
import type { Reader } from "../db/sql.ts";
import { boundChanges } from "../records/bounded-changes.ts";
import { diff, type FieldChange } from "../records/diff.ts";
import { contentHash } from "../records/hash.ts";
import { diffLargeDocument, hashLargeDocument } from "./large-document.ts";
import { storedKeyOf, type Version } from "./version.ts";

export const hashOf = (db: Reader, version: Version): MaybePromise<string> =>
  version.json ? contentHash(version.subject, version.document) : hashLargeDocument(db, storedKeyOf(version));

/** What differs between two versions of a record. It needs no event, so it is there as soon as the versions are. */
export const changesBetween = (db: Reader, before: Version, after: Version): MaybePromise<FieldChange[]> =>
  before.json && after.json
    ? boundChanges(diff(after.subject, before.document, after.document))
    : diffLargeDocument(db, after.subject, storedKeyOf(after), before.storedVersion);
