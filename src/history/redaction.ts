// The marks that erasing a value, or ignoring a column, leaves in history.
import { randomBytes } from "node:crypto";

/** In place of the content hash of a span whose version was redacted. A later span follows once it is published. */
export const REDACTED_SQL = "'redacted'";

/** An id of the same source or table that tells nothing of the record. No tracked row's key is spelt this way. */
export const forgottenId = (source: string) => `${source}:"erased"${randomBytes(16).toString("hex")}`;

export const isForgottenId = (id: string) => /:"erased"[0-9a-f]{32}$/.test(id);
