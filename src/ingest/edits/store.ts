// Reads and writes what sources last said of edited records.
import type { Sql } from "../../db/sql.ts";
import type { JsonObject } from "../../records/document.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { asDeclared, type Stored } from "../rows.ts";
import { documentOf, fieldsOf } from "./fields.ts";
import type { EditState } from "./merge.ts";

/** Stands for the `listed_hash` of a record that has a row in `edited_record`, until a writer clears it. */
export const EDITED = "edited";

export interface StoredEditState extends EditState {
  /** Whether the source's fields, its status aside, are those of the last version that an import wrote. */
  isInHistory: boolean;
}

interface EditStateRow {
  id: string;
  hasRow: boolean;
  isInHistory: boolean;
  listed: JsonObject | null;
  status: string | null;
  pinned: string[] | null;
}

/** What the source said of a record, beside its `edited_record` row `e`. History may still hold a field whose erasure is under way. */
const saidSql = (id: string) =>
  `coalesce(e.listed, (SELECT tidemark.admitted_document(subject, record_id, document) FROM tidemark.last_imported(${id})))`;

/** A catalogue row as its source last listed it, or as it is if none has. Its generated columns may be null. */
export const asListedSql = (subject: string, row: string) => `unnest(ARRAY[coalesce((
  SELECT jsonb_populate_record(NULL::tidemark.${subject}, said || jsonb_build_object('id', ${row}.id, 'provenance', ${row}.provenance,
    'declared_status', CASE WHEN e.record_id IS NULL THEN ${row}.declared_status ELSE e.listed_status END))
  FROM (SELECT) one LEFT JOIN tidemark.edited_record e ON e.record_id = ${row}.id, LATERAL (SELECT ${saidSql(`${row}.id`)} AS said OFFSET 0) source
  WHERE coalesce(${row}.listed_hash, '${EDITED}') = '${EDITED}' AND said <> '{}'), ${row})])`;

/** The states of those records that may have edits. Any other is as its source listed it. */
export async function readEditStates(sql: Sql, records: Stored[]): Promise<Map<string, StoredEditState>> {
  const doubtful = records.filter(({ listedHash }) => !listedHash || listedHash === EDITED);
  if (!doubtful.length) return new Map();
  const rows = await sql.query<EditStateRow>(
    `SELECT wanted.id, e.record_id IS NOT NULL AS "hasRow", e.listed IS NULL AS "isInHistory", e.listed_status AS status, e.pinned,
       ${saidSql("wanted.id")} AS listed
     FROM unnest($1::text[]) WITH ORDINALITY wanted (id, place)
     LEFT JOIN LATERAL (SELECT * FROM tidemark.edited_record WHERE record_id = wanted.id OFFSET 0) e ON true ORDER BY place`,
    [doubtful.map(({ id }) => id)],
  );
  return new Map(
    rows.map(({ id, hasRow, isInHistory, listed, status, pinned }, index) => {
      const stored = doubtful[index] as Stored;
      const said = fieldsOf(listed ? { ...listed, status: hasRow ? status : stored.declaredStatus } : {});
      // What was removed before any source listed it, or was erased, does not come back.
      const held = fieldsOf(stored.removal && !said.size ? {} : asDeclared(stored));
      return [id, { said, held, pinned: held.size ? (pinned ?? []) : [], isInHistory }];
    }),
  );
}

/** The state of a record that `readEditStates` leaves out. */
export function uneditedState(stored: Stored): StoredEditState {
  const fields = fieldsOf(asDeclared(stored));
  return { said: fields, held: fields, pinned: [], isInHistory: true };
}

export interface EditedRecord extends EditState {
  id: string;
  /** Set by an import: its hash of the record, and the edits that it left standing. */
  hash?: string;
  kept?: string[];
}

export async function saveEditStates(tx: Sql, records: EditedRecord[]): Promise<void> {
  if (!records.length) return;
  const rows = records.map(({ id, said, pinned, hash, kept = [] }) => {
    const { status, ...listed } = documentOf(said);
    return { record_id: id, listed_status: status, listed, pinned, listed_hash: hash, kept };
  });
  await tx.query(
    `INSERT INTO tidemark.edited_record SELECT * FROM jsonb_populate_recordset(NULL::tidemark.edited_record, $1)
     ON CONFLICT (record_id) DO UPDATE SET (listed_status, listed, pinned, listed_hash, kept) =
       (excluded.listed_status, excluded.listed, excluded.pinned, excluded.listed_hash, excluded.kept)`,
    [JSON.stringify(rows)],
  );
}

export async function forgetEditStates(tx: Sql, ids: string[]): Promise<void> {
  if (ids.length) await tx.query("DELETE FROM tidemark.edited_record WHERE record_id = ANY ($1)", [ids]);
}

/** Lets the next import skip records that this one had to compare and did not write. */
export async function saveListedHashes(tx: Sql, { name }: CatalogueSubject, hashes: Map<string, string>) {
  if (!hashes.size) return;
  await tx.query(
    `UPDATE tidemark.${name} r SET listed_hash = given.hash FROM unnest($1::text[], $2::text[]) given (id, hash)
     WHERE r.id = given.id AND r.listed_hash IS DISTINCT FROM given.hash`,
    [[...hashes.keys()], [...hashes.values()]],
  );
}
