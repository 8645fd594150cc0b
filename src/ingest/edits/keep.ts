// What an import writes to a record that may have edits.
import { sameJson } from "../../records/diff.ts";
import type { CatalogueDocument, JsonObject } from "../../records/document.ts";
import type { ImportRun } from "../import-run.ts";
import { type Listed, readEntry } from "../listed.ts";
import { noteEdits } from "../report.ts";
import { asDeclared, type Stored } from "../rows.ts";
import { documentOf, type Fields, fieldsOf, sameValue } from "./fields.ts";
import { type Edit, type EditState, editName, mergeListing, standingEdits } from "./merge.ts";
import type { EditedRecord, StoredEditState } from "./store.ts";

/** A record as its source last listed it, or as it is stored if none has. */
export const asListed = (stored: Stored, state: EditState | undefined): JsonObject =>
  state?.said.size
    ? { ...documentOf(state.said), id: stored.id, provenance: stored.document.provenance }
    : asDeclared(stored);

const withoutStatus = (fields: Fields) => ({ ...Object.fromEntries(fields), status: null });

export interface Merged {
  /** The listed record with the edits that stand. */
  record: Listed;
  state: EditedRecord;
  /** Whether any edit stands. */
  hasEdits: boolean;
  /** Whether history tells what the source said, even if this import writes no version. */
  isInHistory: boolean;
  /** Adds the edits to the report, once the record is sure to be taken. */
  report(): void;
}

/** Lays a record's edits over its listing. Throws if the two together are too large. */
export function keepEdits(
  run: ImportRun,
  listed: Listed,
  stored: Stored,
  before: StoredEditState,
  exported?: CatalogueDocument,
): Merged {
  const { subject, options, report, at } = run;
  const { id, place, hash, document, declaredStatus, mayBeCopy } = listed;
  const fields = fieldsOf({ ...document, status: declaredStatus });
  const { after, replaced, overruling } = mergeListing(before, fields, {
    subject,
    at,
    servedStatus: stored.document.status,
    mayBeCopy,
    overwrite: options.overwrite,
    exported: exported && fieldsOf(exported),
  });
  const standing = standingEdits(after, at);
  const kept = standing.map(editName);
  const wasHeld = ({ field, value }: Edit) => sameValue(field, value, before.held.get(field), after.held, at);
  const merged = { ...documentOf(after.held), id, provenance: document.provenance };
  const record = kept.length ? readEntry(subject, options.source, { document: merged, place }) : listed;
  // The source may list next what a copy has just repeated, and that must not be skipped as seen.
  const isSaid = !exported && sameJson(Object.fromEntries(fields), Object.fromEntries(after.said));
  return {
    record,
    state: { ...after, id, hash: isSaid ? hash : undefined, kept },
    hasEdits: kept.length > 0,
    isInHistory: before.isInHistory && sameJson(withoutStatus(before.said), withoutStatus(after.said)),
    report() {
      noteEdits(report, id, "replaced", replaced.map(editName));
      noteEdits(report, id, "kept", exported ? standing.filter(wasHeld).map(editName) : kept, overruling.map(editName));
    },
  };
}
