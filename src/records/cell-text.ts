// How a text is spelt in a spreadsheet's cell when it cannot stand there as it is. Exports write this and imports read it.

/** The most UTF-16 code units that Excel holds in a cell. */
export const MAX_CELL_LENGTH = 32_767;
/** The most rows that Excel holds in a sheet, with the header. */
export const MAX_SHEET_ROWS = 1_048_576;

/** With the full-width signs, which Excel takes for these in East Asian locales. */
const FORMULA = /^'*\s*[=+\-@＝＋－＠]/;
const ERROR_VALUE = /^'*#(?:[A-Z/\d]+[!?]|N\/A|#+)$/;
/** What XML forbids or a CSV reader changes, and what would pass for the code of one of those. */
const NEEDS_CODE = /[^\P{Cc}\t\n]|[\ufffe\uffff]|_(?=x[\da-fA-F]{4})/gu;

/** Writes control characters as a workbook does: `_x000D_` is a carriage return. */
export const withCharacterCodes = (text: string) =>
  text.replace(NEEDS_CODE, (sign) => `_x${sign.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`);

export const withoutCharacterCodes = (text: string) =>
  text.replace(/_x([\da-fA-F]{4})_/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

const needsEscape = (text: string) => FORMULA.test(text) || ERROR_VALUE.test(text) || text.search(NEEDS_CODE) >= 0;

/** An apostrophe before any other text, as in `'t Hooft`, is part of that text. */
const isEscaped = (cell: string) => cell.startsWith("'") && needsEscape(cell);

const escaped = (text: string) => `'${withCharacterCodes(text)}`;

/** For CSV: puts an apostrophe before a text that would be taken for a formula or an error, or that holds codes. */
export const escapeCell = (text: string) => (needsEscape(text) ? escaped(text) : text);

/** For a workbook, whose cells have types and codes of their own: escapes only what an import would misread. */
export const escapeTypedCell = (text: string) => (isEscaped(text) || ERROR_VALUE.test(text) ? escaped(text) : text);

export const unescapeCell = (cell: string) => (isEscaped(cell) ? withoutCharacterCodes(cell.slice(1)) : cell);

/** The header of a long text's second or later cell. */
export const continuationName = (column: string, part: number) => `${column} (part ${part})`;

/** The column that one such as `descriptions.en (part 2)` continues. */
export const continuedColumn = (name: string) => /^(.+) \(part \d+\)$/s.exec(name)?.[1];

/** Cuts a text into cells that Excel can hold. Each but the first starts with an apostrophe, so that none is a formula. */
export function splitCell(text: string): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length; ) {
    const limit = start + MAX_CELL_LENGTH - (start ? 1 : 0);
    const splitsPair = (text.codePointAt(limit - 1) ?? 0) > 0xffff;
    const end = limit - Number(splitsPair);
    parts.push((start ? "'" : "") + text.slice(start, end));
    start = end;
  }
  return parts;
}

/** Takes the cells untrimmed. */
export const joinCells = (parts: string[]) =>
  parts.map((part, index) => (index ? part.replace(/^'/, "") : part)).join("");
