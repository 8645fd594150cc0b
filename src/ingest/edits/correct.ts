// Correcting a record's fields, pinning them, and giving them back to the source.
import type { Database } from "../../db/database.ts";
import type { Sql } from "../../db/sql.ts";
import { invalid } from "../../errors.ts";
import { writeAs } from "../../history/writer.ts";
import { isJsonObject, type Json, type JsonObject, sourceOf } from "../../records/document.ts";
import { cleanText } from "../../records/fields.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { type Instant, instantAt, later } from "../../records/time.ts";
import { changeRecord } from "../change-record.ts";
import { readEntry } from "../listed.ts";
import { overlay } from "../overlay.ts";
import { asDeclared, readStored, type Stored, updateRows } from "../rows.ts";
import {
  CLOSES_AT,
  covers,
  DEADLINES,
  documentOf,
  type Fields,
  fieldsOf,
  isRule,
  namesIn,
  put,
  RULES,
  splitField,
} from "./fields.ts";
import { type Edit, type EditState, editName, isOwn, standingEdits } from "./merge.ts";
import { readEditStates, saveEditStates } from "./store.ts";

async function stateOf(sql: Sql, stored: Stored): Promise<EditState> {
  const held = fieldsOf(asDeclared(stored));
  return (await readEditStates(sql, [stored])).get(stored.id) ?? { said: held, held, pinned: [] };
}

/** A name as the stored document spells it. */
function spelt(name: string): string {
  const [group] = splitField(name);
  return group === "titles" || group === "descriptions" ? name.toLowerCase() : cleanText(name);
}

const fieldNamed = (name: string) => (name === DEADLINES ? CLOSES_AT : name);

type Change = (state: EditState, at: Instant) => { document: JsonObject; pinned: string[] };

function editRecord(db: Database, id: string, change: Change) {
  return changeRecord(db, id, async (tx, subject, stored) => {
    if (stored.removal) throw invalid(`${id} is removed. Restore it first.`);
    const at = later(await writeAs(tx, { cause: "api" }), stored.validFrom);
    const state = await stateOf(tx, stored);
    const changed = change(state, at);
    const entry = { document: { ...changed.document, id, provenance: stored.document.provenance }, place: id };
    const { document, declaredStatus } = readEntry(subject, sourceOf(subject.name, id), entry);
    await updateRows(tx, subject, [{ document: { ...document, id }, declaredStatus, at }], db.settings.closingSoonMs);
    await saveEditStates(tx, [{ ...state, id, pinned: changed.pinned }]);
  });
}

/** `set` by dotted names. An object for a group stands for each of its members. */
function assignmentsIn(set: unknown): Map<string, Json> {
  const entries = Object.entries(isJsonObject(set) ? set : {}).flatMap(([name, value]) =>
    isJsonObject(value) && !name.includes(".")
      ? Object.entries(value).map(([member, item]) => [spelt(`${name}.${member}`), item ?? null] as const)
      : [[spelt(name), value ?? null] as const],
  );
  if (!entries.length)
    throw invalid('set must be an object of fields and values, such as {"funding.amount_max": 9999}.');
  return new Map(entries);
}

function assign(document: JsonObject, name: string, value: Json, held: Fields): JsonObject {
  const [group, member] = splitField(name);
  if (group === "id" || group === "provenance") throw invalid(`${group}: cannot be corrected, as it is the source's`);
  if (isRule(name) && name.endsWith("]")) {
    const id = name.slice(RULES.length + 1, -1);
    const rules = ((document.eligibility as JsonObject | null)?.rules ?? []) as JsonObject[];
    const given = value === null ? [] : [isJsonObject(value) ? { ...value, id } : value];
    return { ...document, eligibility: { rules: [...rules.filter((rule) => rule.id !== id), ...given] } };
  }
  if (member?.includes(".") && !held.has(name)) {
    throw invalid(`${name}: is not a field. Set ${group}.${splitField(member)[0]} as a whole.`);
  }
  const partial = { [group]: member === undefined ? value : { [member]: value } };
  return overlay(document, [{ document: partial, place: name }]).document as JsonObject;
}

/** Sets fields of a record. `pin` pins or unpins them, and leaves their pins alone if it is not given. */
export async function correctRecord(db: Database, id: string, set: unknown, pin?: boolean) {
  const assignments = assignmentsIn(set);
  const names = [...assignments.keys()].map(fieldNamed);
  return editRecord(db, id, ({ held, pinned }) => {
    let document = documentOf(held);
    for (const [name, value] of assignments) document = assign(document, name, value, held);
    const { deadlines } = (document.application_window ?? {}) as JsonObject;
    if (assignments.has(CLOSES_AT) && !assignments.has(DEADLINES) && deadlines) {
      throw invalid(
        `${CLOSES_AT}: follows from the record's deadlines. Set ${DEADLINES}, to null if there is only one.`,
      );
    }
    const others = pinned.filter((field) => !names.some((name) => covers(name, field)));
    return { document, pinned: pin ? [...new Set([...others, ...names])] : pin === false ? others : pinned };
  });
}

/** Gives fields back to the source: they take its values and lose their pins. By default all but those in `extra`. */
export function releaseCorrection(db: Database, id: string, fields?: string[]) {
  return editRecord(db, id, (state, at) => {
    const edits = standingEdits(state, at);
    const names =
      fields?.map((name) => fieldNamed(spelt(name))) ??
      edits.map(({ field }) => field).filter((field) => !isOwn(field));
    for (const name of names) {
      if (!edits.some(({ field }) => covers(name, field))) {
        throw invalid(`${id} has no edit of ${name}. Its edits are: ${edits.map(editName).join(", ") || "none"}.`);
      }
      const wider = state.pinned.find((pin) => covers(pin, name) && !names.some((other) => covers(other, pin)));
      if (wider) throw invalid(`${name} is pinned with all of ${wider}. Release that.`);
    }
    const isReleased = (field: string) => names.some((name) => covers(name, field));
    const held = new Map(state.held);
    // A record that no source has listed has no values to go back to.
    if (state.said.size) {
      for (const field of namesIn(state.said, held).filter(isReleased)) put(held, field, state.said.get(field));
    }
    return { document: documentOf(held), pinned: state.pinned.filter((pin) => !isReleased(pin)) };
  });
}

/** The standing edits of each record. One that no source has listed has only its pins. */
export async function readEdits(sql: Sql, subject: CatalogueSubject, ids: readonly string[]): Promise<Edit[][]> {
  const states = await readEditStates(sql, [...(await readStored(sql, subject, [...ids])).values()]);
  return ids.map((id) => {
    const state = states.get(id);
    const edits = state ? standingEdits(state, instantAt(Date.now())) : [];
    return edits.filter(({ pinned }) => pinned || state?.said.size);
  });
}
