import type { Sql } from "../../db/sql.ts";
import { invalid } from "../../errors.ts";
import type { Listing } from "../listing.ts";
import type { Source } from "../sources/source.ts";
import { listingOf } from "../sources/stored.ts";
import { FILE_FORMATS } from "./format.ts";

export async function sourceOfFormat(format: string): Promise<Source> {
  const { builtInSources } = await import("../sources/index.ts");
  const source = Object.hasOwn(builtInSources, format) && builtInSources[format];
  if (source) return source;
  const known = [...FILE_FORMATS, ...Object.keys(builtInSources)].join(", ");
  throw invalid(`Unknown format ${JSON.stringify(format)}. Use one of ${known}.`);
}

/** Reads a source's saved replies. Notices link to those that are already stored. */
export function replyReader(builtIn: Source, options: { source: string; complete?: boolean }, db: Sql) {
  return async (reply: unknown, place: string): Promise<Listing> => {
    const { rows, total = 0, next, shortfall } = builtIn.read(reply, place);
    if (options.complete && (next || shortfall || total > rows.length)) {
      throw invalid(`${place} says that it holds only a part of the results, so leave out --complete.`);
    }
    return listingOf(db, options.source, builtIn, rows);
  };
}
