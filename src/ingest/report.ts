// The report of an import into the catalogue: its counts, and the edits that it met.
import type { ImportReport } from "./listing.ts";

export interface EditOutcome {
  id: string;
  field: string;
  outcome: "kept" | "replaced";
  /** Set if this listing changed the field, and a pin kept that out. */
  sourceChanged?: true;
}

interface EditReport {
  kept: number;
  replaced: number;
  /** The first `MAX_NAMED_EDITS` of each outcome. */
  named: EditOutcome[];
}

export interface CatalogueReport extends ImportReport {
  /** Absent if no listed record had an edit. */
  edits?: EditReport;
}

export const MAX_NAMED_EDITS = 1_000;

export function noteEdits(
  report: CatalogueReport,
  id: string,
  outcome: EditOutcome["outcome"],
  fields: string[],
  changed: string[] = [],
) {
  for (const field of fields) {
    report.edits ??= { kept: 0, replaced: 0, named: [] };
    if (report.edits[outcome]++ >= MAX_NAMED_EDITS) continue;
    report.edits.named.push({ id, field, outcome, ...(changed.includes(field) && { sourceChanged: true }) });
  }
}

/** Adds a later listing's report to a total. An edit that both name counts once, with its later outcome. */
export function addReport(total: CatalogueReport, { edits, ...counts }: CatalogueReport): void {
  for (const outcome of Object.keys(counts) as (keyof ImportReport)[]) total[outcome] += counts[outcome];
  if (!edits) return;
  const { kept, replaced, named } = total.edits ?? { kept: 0, replaced: 0, named: [] };
  const keyOf = ({ id, field }: EditOutcome) => `${id}\t${field}`;
  const again = new Set(edits.named.map(keyOf));
  const earlier = named.filter((edit) => edit.outcome === "replaced" || !again.has(keyOf(edit)));
  const all = [...earlier, ...edits.named];
  const first = (outcome: string) => all.filter((edit) => edit.outcome === outcome).slice(0, MAX_NAMED_EDITS);
  total.edits = {
    kept: kept - (named.length - earlier.length) + edits.kept,
    replaced: replaced + edits.replaced,
    named: [...first("replaced"), ...first("kept")],
  };
}
