import { hash } from "node:crypto";
import { invalid } from "../errors.ts";
import { bookkeepingOf, contentOf } from "../records/content.ts";
import { type CatalogueDocument, isJsonObject, type JsonObject, type Status } from "../records/document.ts";
import { MAX_RECORD_BYTES } from "../records/fields.ts";
import { declaresStatus, normalise, recordId } from "../records/normalise.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import type { Entry } from "./listing.ts";

/** A valid record of a listing. */
export interface Listed {
  bytes: number;
  id: string;
  document: CatalogueDocument;
  /** Null if the source gave none. */
  declaredStatus: Status | null;
  place: string;
  /** Whether it was listed by its full id, as in an export, a dump or a mirror, and so may be a copy of the served record. */
  mayBeCopy: boolean;
  isExported?: boolean;
  hasStatusByDates?: boolean;
  exportedVersion?: number;
  /** `<content> <bookkeeping>`, and a mark if the status may be undeclared. Equal hashes mean there is nothing to write. */
  hash: string;
}

/** An import that only says "checked again" writes nothing. */
export function withoutLastCheck(document: CatalogueDocument): CatalogueDocument {
  if (!document.provenance?.last_checked_at) return document;
  const { provenance: { last_checked_at: _checked, ...provenance } = {}, ...rest } = document;
  return Object.keys(provenance).length ? { ...rest, provenance } : rest;
}

const shortHash = (text: string) => hash("sha256", text, "base64").slice(0, 22);

export const sameListedContent = (a: string, b: string) => a.split(" ")[0] === b.split(" ")[0];

/** Measured as `tidemark.check_size` does for SQL writers. */
function checkSize({ status: _status, ...document }: CatalogueDocument): void {
  const bytes = Buffer.byteLength(JSON.stringify(document));
  if (bytes > MAX_RECORD_BYTES)
    throw invalid(`is ${bytes} bytes of JSON, and a record holds at most ${MAX_RECORD_BYTES}`);
}

export function readEntry(subject: CatalogueSubject, source: string, entry: Entry): Listed {
  if (entry.problem) throw invalid(entry.problem);
  const document = normalise(subject, source, entry.document);
  const content = JSON.stringify(contentOf(subject.name, document));
  const bookkeeping = JSON.stringify(bookkeepingOf(withoutLastCheck(document)));
  const bytes = Buffer.byteLength(content) + Buffer.byteLength(bookkeeping);
  if (bytes > MAX_RECORD_BYTES / 2) checkSize(document);
  const isDeclared = declaresStatus(entry.document);
  const exportMark = entry.hasStatusByDates ? " ??" : entry.isExported ? " ?" : "";
  return {
    bytes,
    id: document.id,
    document,
    declaredStatus: isDeclared ? document.status : null,
    place: entry.place,
    mayBeCopy: (entry.document as JsonObject).id === document.id,
    isExported: entry.isExported,
    hasStatusByDates: entry.hasStatusByDates,
    exportedVersion: entry.exportedVersion,
    hash: `${shortHash(content)} ${shortHash(bookkeeping)}${isDeclared ? exportMark : " -"}`,
  };
}

/** The id of an entry, valid or not, if it has a readable one. */
export function idOfEntry(source: string, { document }: Pick<Entry, "document">): string | undefined {
  const key = isJsonObject(document) ? document.id : undefined;
  try {
    return typeof key === "string" || typeof key === "number" ? recordId(source, key) : undefined;
  } catch {
    return undefined;
  }
}
