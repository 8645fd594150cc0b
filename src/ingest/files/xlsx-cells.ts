// What a workbook's cells mean, given its shared strings and number formats.
import { isDateFormat, serialToDate } from "hucre";
import { withoutCharacterCodes } from "../../records/cell-text.ts";
import { type Cell, linkIn, MarkedCell } from "./cell.ts";
import { MAX_LINE_LENGTH } from "./input.ts";
import { LimitError, readXml, type XlsxPackage } from "./xlsx-package.ts";

/** A cell as the sheet has it. */
export interface StoredCell {
  column: number;
  type: string | undefined;
  style: number;
  text: string;
  formula?: string;
}

/** The built-in formats of dates and times, as ranges of ids. */
const DATE_FORMATS = [
  [14, 22],
  [27, 36],
  [45, 47],
  [50, 58],
] as const;

/** Whether text at this path belongs to a string, and not to its phonetic reading. */
export const isStringText = (path: string[]) => path.at(-1) === "t" && path.at(-2) !== "rPh";

/** They can be most of a workbook, so they are kept outside the heap. */
function readSharedStrings(part: Buffer): (index: number) => string | null {
  const texts = Buffer.alloc(part.length);
  const starts = new Uint32Array(Math.ceil(part.length / "<si/>".length) + 1);
  let count = 0;
  let end = 0;
  if (part.length > 0) {
    readXml(part, {
      text(path, text) {
        if (isStringText(path)) end += texts.write(text, end);
      },
      close(path) {
        if (path.at(-1) === "si") starts[++count] = end;
      },
    });
  }
  return (index) => {
    if (!(index >= 0 && index < count)) return null;
    const [from = 0, to = 0] = [starts[index], starts[index + 1]];
    if (to - from > MAX_LINE_LENGTH) throw new LimitError(`it has a text of more than ${MAX_LINE_LENGTH / 1e6} MB`);
    return withoutCharacterCodes(texts.toString("utf8", from, to));
  };
}

/** By style: whether it shows a date, and the digits of a format such as 00000, by which a code keeps its zeros. */
function readStyles(file: XlsxPackage, stylesPath: string | undefined) {
  const formats = new Map<number, { isDate: boolean; isUtc?: boolean; digits?: number }>();
  for (const [first, last] of DATE_FORMATS) for (let id = first; id <= last; id++) formats.set(id, { isDate: true });
  const formatIds: number[] = [];
  file.describe(stylesPath, (path, { numFmtId, formatCode: code }) => {
    if (path.at(-2) === "cellXfs") formatIds.push(Number(numFmtId));
    if (path.at(-2) !== "numFmts" || !code) return;
    formats.set(Number(numFmtId), {
      isDate: isDateFormat(code),
      isUtc: /UTC/.test(code.replaceAll("\\", "")),
      digits: /^00+$/.test(code) ? code.length : 0,
    });
  });
  return (style: number) => formats.get(formatIds[style] ?? 0);
}

/** A workbook's dates have no zone, unless their format shows one. They are read as UTC, to within a rounding error. */
function writtenDate(date: Date, isUtc = false): Cell {
  if (isUtc && date.toJSON()) return date.toJSON();
  const written = new Date(Math.round(date.getTime() / 1000) * 1000).toJSON();
  if (!written) return new Error("holds a number too large for its date format");
  const [day = "", time] = written.slice(0, 19).split("T");
  if (day <= "1900" || day === "1904-01-01") return time;
  return time === "00:00:00" ? day : `${day} ${time}`;
}

export function cellReader(file: XlsxPackage, parts: { strings?: string; styles?: string }, isFrom1904: boolean) {
  const sharedString = readSharedStrings(file.part(parts.strings));
  const formatOf = readStyles(file, parts.styles);

  function valueIn({ type, text, style, formula }: StoredCell): Cell {
    if (type === "s") return text ? sharedString(Number(text)) : null;
    if (type === "str" || type === "inlineStr") return withoutCharacterCodes(text);
    if (type === "b") return /^(1|true)$/i.test(text);
    if (type === "e") return new Error(`holds the spreadsheet error ${text}`);
    if (text === "" && formula !== undefined) {
      return new Error("holds a formula with no saved result: open the workbook in a spreadsheet program and save it");
    }
    if (text === "" || Number.isNaN(Number(text))) return text || null;
    const format = formatOf(style);
    return format?.isDate ? writtenDate(serialToDate(Number(text), isFrom1904), format.isUtc) : Number(text);
  }

  return (cell: StoredCell): Cell => {
    const value = valueIn(cell);
    const digits = formatOf(cell.style)?.digits;
    const shown = digits && /^\d{1,15}$/.test(String(value)) ? String(value).padStart(digits, "0") : value;
    const link = cell.formula && linkIn(cell.formula);
    // A program that writes the formula may save no result, and then only its link is of use.
    return link ? new MarkedCell(shown, { link }) : shown;
  };
}
