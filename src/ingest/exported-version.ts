// An export's cells may be older than the record by the time that they are imported.
import type { Sql } from "../db/sql.ts";
import { versionSql } from "../history/version.ts";
import { sameJson } from "../records/diff.ts";
import type { CatalogueDocument } from "../records/document.ts";
import type { SubsidyDocument } from "../records/subsidy.ts";
import { earlier, type Instant } from "../records/time.ts";
import { type Fields, fieldsOf, nameOf, namesIn, RULES, sameRule, sameValue } from "./edits/fields.ts";
import { type ImportRun, reject } from "./import-run.ts";
import type { Listed } from "./listed.ts";
import type { Entry } from "./listing.ts";
import type { Stored } from "./rows.ts";

/** By id, the documents that rows were exported from. A version that the record has not reached is another database's. */
export async function readExportedDocuments(
  sql: Sql,
  batch: Listed[],
  storedById: Map<string, Stored>,
): Promise<Map<string, CatalogueDocument>> {
  const outdated = batch.filter(
    ({ id, exportedVersion }) => exportedVersion && exportedVersion < (storedById.get(id)?.version ?? 0),
  );
  const documents = new Map<string, CatalogueDocument>();
  for (const { id, exportedVersion } of batch) {
    const stored = storedById.get(id);
    if (stored && stored.version === exportedVersion) documents.set(id, stored.document);
  }
  if (!outdated.length) return documents;
  const rows = await sql.query<{ id: string; document: CatalogueDocument }>(
    `SELECT id, document FROM unnest($1::text[], $2::int[]) wanted (id, number)
     CROSS JOIN LATERAL ${versionSql("id", "number")} v`,
    [outdated.map(({ id }) => id), outdated.map(({ exportedVersion }) => exportedVersion)],
  );
  for (const { id, document } of rows) documents.set(id, document);
  return documents;
}

/** Provenance is no field, so nothing refuses an outdated one. Where the row has not changed it, the record's stays. */
export function withLaterProvenance(
  row: CatalogueDocument,
  exported: CatalogueDocument,
  stored: CatalogueDocument,
): CatalogueDocument {
  if (exported === stored) return row;
  const { provenance: given, ...document } = row;
  const provenance = sameJson(given, exported.provenance) ? stored.provenance : given;
  const { eligibility } = row as SubsidyDocument;
  const [then, held] = [exported, stored].map(fieldsOf) as [Fields, Fields];
  const rules = eligibility?.rules?.map((rule) => {
    const field = `${RULES}[${rule.id}]`;
    const isUntouched = sameJson(rule, then.get(field)) && sameRule(rule, held.get(field));
    return isUntouched ? held.get(field) : rule;
  });
  return { ...document, ...(provenance && { provenance }), ...(rules && { eligibility: { ...eligibility, rules } }) };
}

const WAYS_ON = "Export it again, leave such rows out with --skip-invalid, or write them with --overwrite";

/** Says what has happened since the export, if writing `document` would take it back. */
export function undoneSince(
  exported: CatalogueDocument,
  stored: Stored,
  { document, at, declaresStatus }: { document: CatalogueDocument; at: Instant; declaresStatus: boolean },
): string | undefined {
  if (stored.removal) return `was removed since the export, and this row would bring it back. ${WAYS_ON}`;
  const [then, held, written] = [exported, stored.document, document].map(fieldsOf) as [Fields, Fields, Fields];
  const undone = namesIn(then, held).filter((field) => {
    // A status that is not declared anew goes on following the dates.
    if (field === "status" && !declaresStatus) return false;
    const isAsThen = (fields: Fields) => sameValue(field, fields.get(field), then.get(field), then, at);
    return isAsThen(written) && !isAsThen(held);
  });
  if (!undone.length) return undefined;
  const names = undone.map((field) => nameOf(field, held.get(field) ?? then.get(field)));
  return `${names.join(", ")} changed since the export, and this row would undo that. ${WAYS_ON}`;
}

export function noteExported(run: ImportRun, { exportedUpTo }: Entry): void {
  run.exported ??= {};
  if (exportedUpTo) run.exported.upTo = earlier(exportedUpTo, run.exported.upTo);
}

/** Of the records that a complete listing lacks, all but those that it may never have held, if it is an export. */
export function deletedFromListing<Absent extends { id: string; recordedAt: Instant }>(
  run: ImportRun,
  absent: Absent[],
): Absent[] {
  if (!run.exported || run.options.overwrite) return absent;
  const { upTo } = run.exported;
  const wasHeld = ({ recordedAt }: Absent) => upTo && recordedAt <= upTo;
  const others = absent.filter((record) => !wasHeld(record));
  const place =
    others.length > 1 ? `One of ${others.length} records that the export lacks` : "A record that the export lacks";
  const cause = upTo
    ? "was added or changed since the export"
    : "may never have been in this file, whose exported_up_to is blank, as after a filter or --at";
  const problem =
    `${cause}, and --complete would remove it. ` +
    "Export the whole source again, keep such records with --skip-invalid, or remove them with --overwrite";
  for (const { id } of others) reject(run, place, id, problem);
  return absent.filter(wasHeld);
}
