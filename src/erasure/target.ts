import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { isCatalogueSubject } from "../records/document.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { readAllTrackings } from "../tracking/tracking.ts";
import type { Target } from "./log.ts";

export interface ErasureRequest {
  /** A record, or else `subject` for fields in all of its records. */
  id?: string;
  subject?: string;
  fields?: string[] | null;
  /** Replaces the id too. Nothing then recognises the record if it is written again. */
  forgetId?: boolean;
}

const FORGET_ID = "Erase the whole record with --forget-id (forgetId).";

/** A record has these whatever is erased, and the times of its versions tell its dates. */
const INDISPENSABLE = ["status", "application_window"];
/** Valid only with all of their parts. */
const INDIVISIBLE = ["estimated_value"];

async function subjectOf(tx: Sql, { id, subject, fields, forgetId }: ErasureRequest): Promise<string> {
  if ((id === undefined) === (subject === undefined)) throw invalid("Name either a record or a subject.");
  if (fields?.length === 0) throw invalid("fields is empty. Leave it out to erase the whole record.");
  if (subject !== undefined && !fields) throw invalid(`Name the fields to erase from every record of ${subject}.`);
  if (forgetId && fields) throw invalid("An id is forgotten only with its whole record. Leave the fields out.");
  if (id !== undefined) {
    const [found] = await tx.query<{ subject: string }>(
      `SELECT subject FROM tidemark.version WHERE record_id = $1 AND version = 1`,
      [id],
    );
    if (found) return found.subject;
    throw invalid(`There is no record ${JSON.stringify(id)}. Give its full id, such as eu:call-1 or public.users:7.`);
  }
  const known = (await tx.query<{ name: string }>("SELECT name FROM tidemark.subject ORDER BY 1")).map((s) => s.name);
  if (known.includes(subject as string)) return subject as string;
  throw invalid(`Unknown subject ${JSON.stringify(subject)}. Use one of: ${known.join(", ")}.`);
}

function checkPaths({ name, fields: known }: CatalogueSubject, paths: string[]) {
  for (const path of paths) {
    const field = path.split(".", 1)[0] as string;
    if (field === "id") throw invalid(`id cannot be erased alone. ${FORGET_ID}`);
    if (INDISPENSABLE.includes(field)) throw invalid(`${field} of a ${name} can be erased only with the whole record.`);
    if (INDIVISIBLE.includes(field) && path !== field) throw invalid(`${path} cannot be erased alone. Erase ${field}.`);
  }
  return { fields: paths, known };
}

async function checkColumns(tx: Sql, subject: string, names: string[]) {
  const columns = (await readAllTrackings(tx)).find((tracking) => tracking.subject === subject)?.columns ?? [];
  const named = columns.filter(({ name, field }) => names.includes(name) || names.includes(field));
  const key = named.find(({ key_position }) => key_position);
  if (key) throw invalid(`${key.name} is part of the key of ${subject}, and so of its ids. ${FORGET_ID}`);
  // History has a renamed column under its earlier names too.
  const namesOf = (chosen: typeof columns) =>
    chosen.flatMap(({ name, field, former_fields }) => [name, field ?? name, ...(former_fields ?? [])]);
  const { fields } = await onlyRow(
    tx.query<{ fields: string[] }>("SELECT tidemark.with_former_fields($1, $2) AS fields", [
      subject,
      [...new Set([...names, ...namesOf(named)])],
    ]),
  );
  const other = columns.find((column) => !named.includes(column) && fields.includes(column.field));
  if (other) {
    throw invalid(`History has one of these columns under the name ${other.field}, as it has another. Erase both.`);
  }
  return { fields, known: [...new Set(namesOf(columns))] };
}

async function isInHistory(tx: Sql, { subject, recordId }: Target, field: string): Promise<boolean> {
  const found = await tx.query(
    `SELECT FROM tidemark.version WHERE ${recordId === null ? "subject" : "record_id"} = $1
       AND (hidden ? $3 OR document <> tidemark.without_fields($2, document, ARRAY[$3])) LIMIT 1`,
    [recordId ?? subject, subject, field],
  );
  return found.length > 0;
}

/** What a request names. A misspelt field must not pass for one that was erased. */
export async function findTarget(tx: Sql, request: ErasureRequest): Promise<Target> {
  const subject = await subjectOf(tx, request);
  const target = { subject, recordId: request.id ?? null, fields: null };
  if (!request.fields) return target;
  const given = [...new Set(request.fields)];
  const { fields, known } = isCatalogueSubject(subject)
    ? checkPaths(catalogueSubjects[subject], given)
    : await checkColumns(tx, subject, given);
  for (const field of given) {
    if (known.includes(field) || (await isInHistory(tx, target, field))) continue;
    const choices = known.length ? ` Its fields are: ${known.join(", ")}.` : "";
    throw invalid(`No version of ${request.id ?? subject} has the field ${JSON.stringify(field)}.${choices}`);
  }
  return { ...target, fields };
}
