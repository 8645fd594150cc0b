import { invalid } from "../../errors.ts";
import { repairNumbers } from "../sources/reply-text.ts";
import type { Page, Row, Source } from "../sources/source.ts";
import { FILE_FORMATS } from "./format.ts";
import { type Input, nameOf } from "./input.ts";
import { type JsonFile, readJsonFile } from "./json-file.ts";
import { inParts } from "./lazy-array.ts";
import { MEMORY_BUDGET, tooLarge, weigh } from "./memory.ts";
import type { Spool } from "./spool.ts";

export async function sourceOfFormat(format: string): Promise<Source> {
  const { builtInSources } = await import("../sources/index.ts");
  const source = Object.hasOwn(builtInSources, format) && builtInSources[format];
  if (source) return source;
  const known = [...FILE_FORMATS, ...Object.keys(builtInSources)].join(", ");
  throw invalid(`Unknown format ${JSON.stringify(format)}. Use one of ${known}.`);
}

/** Maps a long list of items a part at a time, which leaves only the rows in memory. */
function readInParts(builtIn: Source, file: JsonFile, place: string): Page | undefined {
  const [list, another] = file.lazyArrays;
  if (!list || another) return undefined;
  const readWith = (items: unknown[]) => {
    try {
      return builtIn.read(file.with([items]), place);
    } catch {
      // Reading the whole reply gives the error its right place.
      return undefined;
    }
  };
  const page = readWith([]);
  if (page?.rows.length !== 0) return undefined;
  let weight = 0;
  for (const items of inParts(list)) {
    const rows = readWith(items)?.rows;
    if (!rows) return undefined;
    weight += weigh(JSON.stringify(rows));
    if (weight > MEMORY_BUDGET) throw tooLarge(`${place}, whose records must be put in order,`, "Split it");
    for (const row of rows) page.rows.push({ ...row, place: `${place}, record ${page.rows.length + 1}` });
  }
  return page;
}

/** The rows of a source's saved reply. */
export async function readReply(builtIn: Source, input: Input, spool: Spool, complete?: boolean): Promise<Row[]> {
  const place = nameOf(input);
  const file = await readJsonFile({ ...input, repair: repairNumbers }, spool);
  const page = readInParts(builtIn, file, place) ?? builtIn.read(file.with(file.lazyArrays), place);
  const { rows, total = 0, next, shortfall } = page;
  if (complete && (next || shortfall || total > rows.length)) {
    throw invalid(`${place} says that it holds only a part of the results, so leave out --complete.`);
  }
  return rows;
}
