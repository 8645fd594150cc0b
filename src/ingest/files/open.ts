import { TidemarkError } from "../../errors.ts";
import type { Listing } from "../listing.ts";
import type { PlacingOptions } from "./columns.ts";
import { checkSpelling } from "./conventions.ts";
import { CONVENTION_OPTIONS } from "./flags.ts";
import { type FileFormat, formatOf } from "./format.ts";
import { type Input, isPlainFile } from "./input.ts";
import { readJsonLines } from "./json.ts";
import { jsonEntries, openJson } from "./json-listing.ts";
import type { Mapping } from "./mapping.ts";
import type { Spool } from "./spool.ts";
import { openSpreadsheet } from "./table-listing.ts";

export interface FileOptions extends PlacingOptions, Omit<Input, "path"> {
  /** By default the file's extension says. */
  format?: FileFormat;
  /** Holds the long arrays of a JSON file until the entries have been taken. */
  spool?: Spool;
  mapping?: Mapping;
  delimiter?: string;
  sheet?: string;
  ignoreColumns?: string[];
  /** The path of the list of records in a JSON file. */
  records?: string;
  /** For the command that an error proposes, and to check an export's ids. */
  source?: string;
  /** The columns have fitted another listing. */
  areColumnsKnown?: boolean;
  /** Set when the columns are the source's saved ones. Laid over these options to read a file in Tidemark's own shape. */
  withoutSaved?: Partial<FileOptions>;
  /** `timezone` is the source's saved one. */
  isZoneSaved?: boolean;
  /** Told when the file turns out to have that shape. */
  onOwnShape?(kind: "table" | "json"): void;
  onWarning?(message: string): void;
}

/** `size` is about how many entries it has, where that is known beforehand. */
export type FileListing = Listing & { size?: number };

/** The options, with the mapping's conventions where they give none. */
export function withMappingConventions(given: FileOptions): FileOptions {
  const conventions = CONVENTION_OPTIONS.map((name) => [name, given[name] ?? given.mapping?.[name]]);
  const options: FileOptions = { ...given, ...Object.fromEntries(conventions) };
  checkSpelling(options);
  return options;
}

/** A file as a listing. Its records are parsed as the entries are taken. */
export async function openListing(path: string, given: FileOptions): Promise<FileListing> {
  const options = withMappingConventions(given);
  const { encoding, onRead, stored, withoutSaved } = options;
  const input = { path, encoding, onRead, stored };
  const format = options.format ?? formatOf(input);
  if (format === "json") return openJson(input, options);
  if (format === "jsonl") return { entries: jsonEntries(readJsonLines(input), input, options) };
  try {
    return await openSpreadsheet(input, format, options);
  } catch (error) {
    if (!(withoutSaved && error instanceof TidemarkError && (stored || (await isPlainFile(path))))) throw error;
    const plain = { ...given, ...withoutSaved, withoutSaved: undefined };
    const listing = await openListing(path, plain).catch(() => Promise.reject(error));
    options.onOwnShape?.("table");
    return listing;
  }
}
