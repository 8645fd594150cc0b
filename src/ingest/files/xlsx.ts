import { invalid, messageOf, TidemarkError } from "../../errors.ts";
import type { Cell } from "./cell.ts";
import { filledCount, findHeader, type Grid, MAX_ROWS_ABOVE, NoHeaderError } from "./header.ts";
import { type Input, nameOf } from "./input.ts";
import { cellReader } from "./xlsx-cells.ts";
import { LimitError, relationIdIn, XlsxPackage } from "./xlsx-package.ts";
import { lengthOf, rowsOf, statedRows, withLinks, withMergedCells } from "./xlsx-sheet.ts";

interface Sheet {
  name: string;
  isHidden: boolean;
  path: string;
}

const BATCH_SIZE = 1_000;
const BATCH_LENGTH = 500_000;

function explained(name: string, error: unknown): TidemarkError {
  if (error instanceof TidemarkError) return error;
  if (error instanceof LimitError) return invalid(`${name} is too large: ${error.message}.`);
  return invalid(`${name} is not an xlsx workbook, is damaged or has a password (${messageOf(error)}).`);
}

function describeWorkbook(file: XlsxPackage) {
  const workbook = file.relationsOf("").find(({ type }) => type === "officeDocument");
  if (!workbook) throw new Error("it holds no workbook");
  const relations = file.relationsOf(workbook.path);
  const sheets: Sheet[] = [];
  let isFrom1904 = false;
  file.describe(workbook.path, (path, attributes) => {
    const { name, state = "visible", date1904 = "" } = attributes;
    if (path.length === 2 && path[1] === "workbookPr") isFrom1904 = /^(1|true)$/.test(date1904);
    if (path.at(-2) !== "sheets" || !name) return;
    const id = relationIdIn(attributes);
    const part = relations.find((relation) => relation.id === id && relation.type === "worksheet");
    if (part) sheets.push({ name, isHidden: state !== "visible", path: part.path });
  });
  if (sheets.length === 0) throw new Error("it holds no sheet");
  const pathOf = (wanted: string) => relations.find(({ type }) => type === wanted)?.path;
  return { sheets, read: cellReader(file, { strings: pathOf("sharedStrings"), styles: pathOf("styles") }, isFrom1904) };
}

/** Of a row above the table, only as much is kept as a column's name can be. */
const asName = (cell: Cell) =>
  typeof cell === "string" && cell.length > 300 ? Buffer.from(cell.slice(0, 300)).toString() : cell;

function headerOf(rows: Iterable<Cell[]>, keyColumns: string[]) {
  const top: Cell[][] = [];
  for (const cells of rows) {
    if (keyColumns.length && findHeader([cells], keyColumns) === 0) return { headerIndex: top.length, header: cells };
    if (top.push(cells.slice(0, 1_000).map(asName)) > MAX_ROWS_ABOVE) break;
  }
  const likeliest = findHeader(top, []);
  const header = top[likeliest] ?? [];
  return { headerIndex: keyColumns.length || filledCount(header) < 2 ? -1 : likeliest, header };
}

/** The first batch reaches the header, and has the rows above it blank. */
function* inBatches(name: string, rows: Iterable<Cell[]>, headerIndex: number) {
  let batch: Cell[][] = [];
  let length = 0;
  let index = 0;
  try {
    for (const row of rows) {
      const cells = index++ < headerIndex ? [] : row;
      length += lengthOf(cells);
      if (batch.push(cells) < BATCH_SIZE && length < BATCH_LENGTH) continue;
      yield batch;
      batch = [];
      length = 0;
    }
  } catch (error) {
    throw explained(name, error);
  }
  yield batch;
}

async function openGrid(input: Input, keyColumns: string[], wanted?: string): Promise<Grid> {
  const name = nameOf(input);
  const file = await XlsxPackage.open(input);
  const { sheets, read } = describeWorkbook(file);
  const namesOf = (some: Sheet[]) => some.map((sheet) => JSON.stringify(sheet.name)).join(", ");
  const candidates = sheets.filter((sheet) =>
    wanted ? sheet.name.toLowerCase() === wanted.toLowerCase() : !sheet.isHidden,
  );
  if (candidates.length === 0) throw invalid(`${name} has no such sheet. Give --sheet one of ${namesOf(sheets)}.`);

  const headed = candidates.map((sheet) => ({
    ...sheet,
    ...headerOf(rowsOf(file.part(sheet.path), read), keyColumns),
  }));
  const tables = headed.filter(({ headerIndex }) => headerIndex >= 0);
  const [sheet] = tables;
  if (!sheet) {
    const [widest] = headed.sort((a, b) => filledCount(b.header) - filledCount(a.header));
    const advice =
      headed.length > 1 ? ` That is the sheet ${JSON.stringify(widest?.name)}, of ${namesOf(candidates)}.` : "";
    throw new NoHeaderError(name, keyColumns, widest?.header, advice);
  }
  if (tables.length > 1)
    throw invalid(`${name} has a table on the sheets ${namesOf(tables)}. Choose one with --sheet.`);
  const { path, headerIndex } = sheet;
  const xml = file.part(path);
  const links = file.relationsOf(path).filter(({ type }) => type === "hyperlink");
  const rows = withLinks(xml, new Map(links.map(({ id, target }) => [id, target])), rowsOf(xml, read));
  const batches = inBatches(name, withMergedCells(xml, rows), headerIndex);
  return { name: `${name}, sheet ${sheet.name}`, headerIndex, size: statedRows(xml), batches };
}

/** Streams the named sheet, or else the one visible sheet that has the header. */
export const readWorkbook = (input: Input, keyColumns: string[], wanted?: string): Promise<Grid> =>
  openGrid(input, keyColumns, wanted).catch((error) => Promise.reject(explained(nameOf(input), error)));
