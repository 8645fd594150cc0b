import Papa from "papaparse";
import { invalid } from "../../errors.ts";
import { findHeader, type Grid, MAX_ROWS_ABOVE, NoHeaderError } from "./header.ts";
import { type Input, MAX_LINE_LENGTH, nameOf, readText } from "./input.ts";
import { fitsInMemory, tooLarge } from "./memory.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const HEAD_LENGTH = 200_000;

/** Every line end becomes `\n`, in cells too, so that the system that saved a file makes no difference. */
async function* withPlainLineEnds(pieces: AsyncIterable<string>) {
  let endedInReturn = false;
  for await (const piece of pieces) {
    const text: string = endedInReturn && piece.startsWith("\n") ? piece.slice(1) : piece;
    if (piece) endedInReturn = piece.endsWith("\r");
    yield text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  }
}

/** Parses whole rows, and gives back the text of a last row that may go on. */
function parseRows(written: string, delimiter: string, isEnd: boolean, preview?: number) {
  // Papa takes the quotes of `a, "b"` for text. Matching every quoted cell keeps the search out of their insides.
  const quotedCell = new RegExp(`(^|[\\n\\${delimiter}]) *("[^"]*(?:""[^"]*)*"?)`, "g");
  const isPadded = written.includes(`${delimiter} `) && new RegExp(`\\${delimiter} +"`).test(written);
  const text = isPadded ? written.replace(quotedCell, "$1$2") : written;
  const parser = new Papa.Parser({ delimiter, newline: "\n", preview });
  const { data, errors, meta }: Papa.ParseResult<string[]> = parser.parse(isEnd ? `${text}\n` : text, 0, !isEnd);
  const brokenRow = errors.find(({ row = 0 }) => row < data.length)?.row;
  return { rows: data, brokenRow, unfinished: text.slice(meta.cursor) };
}

/** The delimiter that reveals the header. Without key columns, it is the one that gives most rows the header's width. */
function findLayout(head: string, delimiters: string[], keyColumns: string[]) {
  const layouts = delimiters.map((delimiter) => {
    const { rows } = parseRows(head, delimiter, true, MAX_ROWS_ABOVE + 1);
    const headerIndex = findHeader(rows, keyColumns);
    const header = rows[headerIndex] ?? [];
    const alike =
      keyColumns.length || header.length < 2 ? 1 : rows.filter((row) => row.length === header.length).length;
    return { delimiter, headerIndex, header, score: alike * header.length };
  });
  return layouts.sort((a, b) => b.score - a.score)[0] as (typeof layouts)[number];
}

/** Streams CSV or TSV. Unless it is given, the delimiter is the one that reveals the header. */
export async function readCsv(input: Input, keyColumns: string[], given?: string): Promise<Grid> {
  const name = nameOf(input);
  const pieces = withPlainLineEnds(readText(input));
  let head = "";
  while (head.length < HEAD_LENGTH) {
    const piece = await pieces.next();
    if (piece.done) break;
    head += piece.value;
  }
  if (head.trim() === "") throw invalid(`${name} is empty.`);

  const delimiters = given ? [given === "tab" ? "\t" : given] : DELIMITERS;
  const best = findLayout(head, delimiters, keyColumns);
  if (best.headerIndex < 0) {
    await pieces.return();
    const { header } = findLayout(head, delimiters, []);
    throw new NoHeaderError(
      name,
      keyColumns,
      header,
      header.length < 2 ? " For an unusual separator, add --delimiter." : "",
    );
  }

  async function* batches(delimiter: string) {
    let rowCount = 0;
    let text = head;
    const parse = (isEnd: boolean) => {
      const { rows, brokenRow, unfinished } = parseRows(text, delimiter, isEnd);
      if (brokenRow !== undefined) {
        throw invalid(
          `${name}, row ${rowCount + brokenRow + 1}: a cell opens with a quote that does not close at its end. ` +
            `Inside a quoted cell, write a quote as "".`,
        );
      }
      rowCount += rows.length;
      text = unfinished;
      if (text.length > MAX_LINE_LENGTH) {
        throw invalid(
          `${name}, row ${rowCount + 1}: is longer than ${MAX_LINE_LENGTH} characters. Is a quote left open?`,
        );
      }
      if (!fitsInMemory(text)) throw tooLarge(`${name}, row ${rowCount + 1}:`, "Look for a quote that is left open");
      return rows;
    };
    for await (const piece of pieces) {
      text += piece;
      yield parse(false);
    }
    yield parse(true);
  }

  return { name, headerIndex: best.headerIndex, batches: batches(best.delimiter) };
}
