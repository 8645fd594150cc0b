import type { CatalogueDocument } from "../records/document.ts";
import type { ImportRun } from "./import-run.ts";
import { type Listed, readEntry } from "./listed.ts";

/** A batch without the records and fields that were erased. An erased record counts as unchanged. */
export async function withoutErased({ tx, subject, options, report }: ImportRun, batch: Listed[]): Promise<Listed[]> {
  const [found] = await tx.query<{ any: boolean }>("SELECT tidemark.has_erasures($1) AS any", [subject.name]);
  if (!found?.any) return batch;
  const named = await tx.query<{ index: number }>(
    `SELECT place - 1 AS index FROM unnest($2::text[]) WITH ORDINALITY listed (id, place)
     WHERE (SELECT true FROM tidemark.erasures_of($1, listed.id) LIMIT 1)`,
    [subject.name, batch.map(({ id }) => id)],
  );
  const affected = named.map(({ index }) => batch[index] as Listed);
  const kept = await tx.query<{ rest: CatalogueDocument | null }>(
    "SELECT tidemark.without_erased($1, document ->> 'id', document) AS rest FROM jsonb_array_elements($2) document",
    [subject.name, JSON.stringify(affected.map(({ document }) => document))],
  );
  const rests = new Map(affected.map((listed, index) => [listed, kept[index]?.rest]));
  return batch.flatMap((listed) => {
    const rest = rests.get(listed);
    if (rest === undefined) return listed;
    // Read again, so that the stored hash is not one of the erased values.
    const { place, declaredStatus: status, isExported, hasStatusByDates, exportedVersion } = listed;
    const marks = { isExported, hasStatusByDates, exportedVersion };
    if (rest) return readEntry(subject, options.source, { document: { ...rest, status }, place, ...marks });
    report.unchanged++;
    return [];
  });
}
