import { invalid } from "../../errors.ts";
import { keysOf, placeColumns } from "./columns.ts";
import { quoted } from "./conventions.ts";
import { dateReader } from "./document-values.ts";
import { type Conversion, inEntries, toEntries } from "./entries.ts";
import { EXPORT_COLUMNS, exportedDocument, exportedEntry, hasExportedRows, isExport } from "./exported.ts";
import { fieldList, fieldOfHeader } from "./fields.ts";
import { columnKey, columnList, NoHeaderError } from "./header.ts";
import type { Input } from "./input.ts";
import { keysOfMapping, mappingReaders } from "./mapping.ts";
import type { FileListing, FileOptions } from "./open.ts";
import { ColumnError, type SheetRow } from "./row.ts";
import { commandToTry } from "./suggestions.ts";
import { openTable, type Table, type TableOptions } from "./table.ts";

/** The columns that are named after their fields, which must be all but those that are left out. */
function namedColumns(table: Table, path: string, options: FileOptions): string[] {
  const { subject, ignoreColumns = [] } = options;
  const ignored = new Set(["id", ...EXPORT_COLUMNS, ...ignoreColumns].map(columnKey));
  const wanted = table.columns.filter((column) => !ignored.has(columnKey(column)));
  const unknown = wanted.filter((column) => !fieldOfHeader(column, subject));
  if (unknown.length === 0) return wanted;
  throw new ColumnError(
    `${table.name} has columns that are not fields of a ${subject.name}: ${unknown.map(quoted).join(", ")}. ` +
      `${columnList(table.columns)} ${fieldList(subject)} ` +
      `Leave columns out with --ignore-columns, or place them with --column. ${commandToTry(path, table.columns, options)}`,
  );
}

const readKey = (row: SheetRow, key: string) => row.key(key);

function conversionOf(table: Table, path: string, options: FileOptions): Conversion<SheetRow> {
  const { mapping } = options;
  if (mapping) {
    const values = mappingReaders(options);
    const withDatesRead = dateReader(options.subject, values);
    return {
      keys: keysOfMapping(mapping),
      readKey,
      toDocument: (row) => withDatesRead(mapping.row?.(row, values)),
    };
  }
  const byHeader = options.column?.length ? [] : namedColumns(table, path, options);
  const { keys, columns, translateKey, toDocument } = placeColumns(options, byHeader);
  for (const column of columns) table.positionOf(column, byHeader.length === 0);
  const read = options.isVerbatim ? exportedDocument(toDocument) : toDocument;
  return { keys, readKey, translateKey, toDocument: (row) => read((column) => row.cell(column)) };
}

export async function openSpreadsheet(
  input: Input,
  format: TableOptions["format"],
  options: FileOptions,
): Promise<FileListing> {
  const { mapping } = options;
  if (mapping && !(mapping.row && mapping.key)) {
    throw invalid("The mapping needs a `key` column and a `row` function to read a spreadsheet.");
  }
  const keys = mapping ? keysOfMapping(mapping) : keysOf(options);
  const isPicking = !!options.column?.length;
  const table = await openTable(input, { ...options, format, keyColumns: keys, isPicking }).catch((error) => {
    if (!(error instanceof NoHeaderError) || mapping || error.columns.length < 2) throw error;
    const advice = isPicking
      ? 'Name the one that tells records apart, as in --column "Reference=id".'
      : commandToTry(input.path, error.columns, options);
    throw new ColumnError(`${error.message} ${advice}`);
  });
  const isVerbatim = !mapping && isExport(table.columns);
  if (isVerbatim) options.onOwnShape?.("table");
  const isExported = isVerbatim && hasExportedRows(table.columns);
  const needsZone = isExported && (!options.timezone || options.isZoneSaved);
  const placing = isVerbatim ? { ...options, ...options.withoutSaved, isVerbatim, needsZone } : options;
  const conversion = conversionOf(table, input.path, placing);
  const columns = new Set(table.columns);
  const convert = isExported
    ? (row: SheetRow, place: string) =>
        toEntries(row, place, conversion).map((entry) =>
          exportedEntry(entry, options.source, (column) => (columns.has(column) ? row.text(column) : undefined)),
        )
    : toEntries<SheetRow>;
  return {
    size: table.size,
    entries: inEntries(
      table.rows,
      ({ row, place, problem }) =>
        problem ? [{ document: undefined, place, problem }] : convert(row, place, conversion),
      isVerbatim,
    ),
  };
}
