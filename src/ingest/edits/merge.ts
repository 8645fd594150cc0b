// The three-way merge of what a source said, what the record holds, and what the source says now.
import { sameJson } from "../../records/diff.ts";
import type { Json, Status } from "../../records/document.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import type { Instant } from "../../records/time.ts";
import { CLOSES_AT, covers, documentOf, type Fields, nameOf, namesIn, put, sameValue, splitField } from "./fields.ts";

export interface EditState {
  /** What the source last said. Empty if it has never listed the record. */
  said: Fields;
  held: Fields;
  pinned: string[];
}

export interface Edit {
  field: string;
  value: Json | undefined;
  sourceValue: Json | undefined;
  pinned: boolean;
}

export const editName = ({ field, value, sourceValue }: Edit) => nameOf(field, value ?? sourceValue);

export const isOwn = (field: string) => covers("extra", field);

/** The fields that differ from the source's, or are pinned. */
export function standingEdits({ said, held, pinned }: EditState, at: Instant): Edit[] {
  return [...new Set([...namesIn(said, held), ...pinned])]
    .sort()
    .map((field) => ({
      field,
      value: held.get(field),
      sourceValue: said.get(field),
      pinned: pinned.some((pin) => covers(pin, field)),
    }))
    .filter((edit) => edit.pinned || !sameValue(edit.field, edit.value, edit.sourceValue, held, at));
}

export interface MergeOptions {
  subject: CatalogueSubject;
  at: Instant;
  servedStatus: Status;
  mayBeCopy: boolean;
  overwrite?: boolean;
  /** For a row of an export: the fields that it was exported with. Its changed cells are edits, and not the source's word. */
  exported?: Fields;
}

function hasClosed(fields: Fields, at: Instant): boolean {
  const last = [fields.get(CLOSES_AT)].flat().at(-1);
  return typeof last === "string" && last <= at;
}

/** Takes a whole group from `fallback` if its members are not valid together, as an amount without its currency. */
function mendGroup({ schema }: CatalogueSubject, fields: Fields, group: string, fallback: Fields): void {
  const members = documentOf(new Map([...fields].filter(([field]) => covers(group, field))));
  if (schema.safeParse({ id: "id", titles: group === "titles" ? {} : { en: "title" }, ...members }).success) return;
  for (const field of namesIn(fields, fallback)) if (covers(group, field)) put(fields, field, fallback.get(field));
}

/** The state after a listing, the edits that it replaced, and the pinned ones that kept out a change of its. */
export function mergeListing(
  before: EditState,
  listed: Fields,
  { subject, at, servedStatus, mayBeCopy, overwrite, exported }: MergeOptions,
) {
  const { pinned } = before;
  const [said, held] = [new Map(listed), new Map(listed)];
  const same = (field: string, value: Json | undefined) => sameValue(field, listed.get(field), value, listed, at);
  // An export holds the status that was served, which the dates may have made of the edit.
  const repeats = ({ field, value }: Edit) =>
    same(field, value) ||
    (field === "status" && same(field, servedStatus) && sameJson(listed.get(CLOSES_AT), before.held.get(CLOSES_AT)));
  // Declaring the closing that its own deadline has made already is no news from the source.
  const isAsBefore = ({ field, sourceValue }: Edit) =>
    same(field, sourceValue) ||
    (field === "status" && !sourceValue && same(field, "closed") && hasClosed(before.said, at));

  // A pin on a group also keeps out the members that the source adds.
  for (const field of listed.keys()) if (pinned.some((pin) => covers(pin, field))) held.delete(field);
  const edits = standingEdits(before, at);
  const kept = edits.filter((edit) => {
    const { field, sourceValue } = edit;
    // A copy that repeats an edit says nothing of the source, whose value is therefore not forgotten.
    if (mayBeCopy && repeats(edit) && (edit.pinned || isOwn(field) || (before.said.size && !overwrite))) {
      put(said, field, sourceValue);
      return true;
    }
    if (exported) return edit.pinned || same(field, exported.get(field));
    return edit.pinned || (isOwn(field) && !listed.has(field)) || (!overwrite && isAsBefore(edit));
  });
  for (const { field, value } of kept) put(held, field, value);

  for (const group of new Set(kept.map(({ field }) => splitField(field)[0]))) {
    mendGroup(subject, said, group, listed);
    mendGroup(subject, held, group, pinned.some((pin) => covers(group, pin)) ? before.held : listed);
  }
  const replaced = edits.filter(({ field, value }) => !sameValue(field, held.get(field), value, held, at));
  const overruling = standingEdits({ said, held, pinned }, at).filter(
    ({ field, value, sourceValue, pinned }) =>
      pinned && !same(field, value) && !sameValue(field, sourceValue, before.said.get(field), listed, at),
  );
  return { after: { said: exported ? before.said : said, held, pinned }, replaced, overruling };
}
