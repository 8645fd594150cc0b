// A file that `tidemark export` wrote, and that someone may have edited since.
import { invalid } from "../../errors.ts";
import type { Json } from "../../records/document.ts";
import { MarkedCell } from "./cell.ts";
import type { Placing } from "./columns.ts";
import { problemOfValues } from "./document-values.ts";

export const isExport = (columns: string[]) =>
  ["first_seen_at", "last_checked_at", "content_hash", "fields"].every((name) =>
    columns.includes(`provenance.${name}`),
  );

const URL_COLUMN = "url";
const RATE_COLUMN = "funding.rate_max";
const isChecked = (column: string) => column === URL_COLUMN || column === RATE_COLUMN;

/** SQL can store an address or a rate that an import refuses. An apostrophe tells such a cell from an editor's slip. */
export function markedIfRefused(column: string, value: Json): Json {
  if (!isChecked(column)) return value;
  return problemOfValues(column === URL_COLUMN ? { url: value } : { funding: { rate_max: value } })
    ? `'${value}`
    : value;
}

/** Checks the address and the rate, unless the export marked them. */
export const exportedDocument =
  (toDocument: Placing["toDocument"]): Placing["toDocument"] =>
  (valueAt) => {
    const unchecked: Record<string, undefined> = {};
    const document = toDocument((column) => {
      const cell = valueAt(column);
      if (!isChecked(column) || !String(cell).startsWith("'")) return cell;
      const text = String(cell).slice(1);
      unchecked[column === URL_COLUMN ? "url" : "funding"] = undefined;
      // With an exponent, the point of 1.234 cannot be taken for a mark of thousands.
      return column === URL_COLUMN ? new MarkedCell(text, { isLiteral: true }) : Number(text).toExponential();
    });
    const problem = problemOfValues({ ...document, ...unchecked });
    if (problem) throw invalid(problem);
    return document;
  };
