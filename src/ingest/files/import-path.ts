import { stat } from "node:fs/promises";
import type { Database } from "../../db/database.ts";
import type { Sql } from "../../db/sql.ts";
import { invalid } from "../../errors.ts";
import { checkSourceId } from "../../records/normalise.ts";
import { catalogueSubject } from "../../records/subjects.ts";
import { type ImportOptions, importListing } from "../import.ts";
import type { ImportReport } from "../listing.ts";
import { type ReplayOptions, replayListings } from "../replay.ts";
import { datedFiles } from "./folder.ts";
import { isFileFormat } from "./format.ts";
import { STANDARD_INPUT, unreadable } from "./input.ts";
import { loadMapping } from "./mapping.ts";
import { type FileOptions, openListing } from "./open.ts";
import { replyReader, sourceOfFormat } from "./saved-reply.ts";

export interface PathOptions
  extends Omit<ImportOptions, "onProgress">,
    Pick<ReplayOptions, "onListing">,
    Omit<FileOptions, "subject" | "format" | "reply" | "mapping" | "onRead"> {
  /** A file format or a built-in source. */
  format?: string;
  /** The path of a mapping module. */
  map?: string;
  /** `share` runs from 0 to 1, and stays 0 where the size is unknown. */
  onProgress?(share: number, records: number): void;
}

async function importFile(db: Database, path: string, bytes: number, reading: FileOptions, options: PathOptions) {
  let bytesRead = 0;
  const listing = await openListing(path, { ...reading, onRead: (more) => (bytesRead += more) });
  const shareAt = (records: number) => (listing.size ? records / listing.size : bytes && bytesRead / bytes);
  return importListing(db, listing, {
    ...options,
    onProgress: (records) => options.onProgress?.(shareAt(records), records),
  });
}

async function importFolder(db: Database, folder: string, reading: (sql: Sql) => FileOptions, options: PathOptions) {
  const listings = (await datedFiles(folder, reading(db))).map(({ path, observedAt }) => ({
    name: path,
    observedAt,
    open: (tx: Sql) => openListing(path, reading(tx)),
  }));
  const done = { listings: 0, records: 0, recordsOfThisOne: 0 };
  return replayListings(db, listings, {
    ...options,
    onProgress(records) {
      done.records += records - done.recordsOfThisOne;
      done.recordsOfThisOne = records;
      options.onProgress?.(done.listings / listings.length, done.records);
    },
    onListing(listing, report) {
      done.listings++;
      done.recordsOfThisOne = 0;
      options.onListing?.(listing, report);
    },
  });
}

/** Checks all that needs no database, and gives the import of a file or the replay of a folder. */
export async function prepareImport(
  path: string,
  given: PathOptions,
): Promise<(db: Database) => Promise<ImportReport>> {
  const { source, format, map } = given;
  checkSourceId(source);
  const found =
    path === STANDARD_INPUT
      ? undefined
      : await stat(path).catch((error) => Promise.reject(unreadable({ path }, error)));
  const isFolder = found?.isDirectory();
  if (isFolder && given.observedAt)
    throw invalid("Each listing in a folder has its own time, so leave out --observed-at.");
  const fileFormat = format && isFileFormat(format) ? format : undefined;
  const builtIn = format && !fileFormat ? await sourceOfFormat(format) : undefined;
  if (builtIn && map) throw invalid(`--format ${format} has a mapping of its own, so leave out --map.`);
  if (builtIn && given.subject && given.subject !== builtIn.subject) {
    throw invalid(`--format ${format} gives the subject ${builtIn.subject}, so leave out --subject.`);
  }
  const mapping = map ? await loadMapping(map) : undefined;

  return async (db) => {
    const known = await db.prisma.source.findUnique({ where: { id: source }, select: { subject: true } });
    const subject = catalogueSubject(
      given.subject ?? builtIn?.subject ?? mapping?.subject ?? known?.subject ?? "subsidy",
    );
    const graceMs = given.graceMs ?? (given.complete ? builtIn?.graceMs : undefined);
    const options = { ...given, subject: subject.name, graceMs };
    const reading = (sql: Sql) => ({
      ...given,
      subject,
      format: fileFormat,
      mapping,
      reply: builtIn && replyReader(builtIn, given, sql),
    });
    return isFolder
      ? importFolder(db, path, reading, options)
      : importFile(db, path, found?.size ?? 0, reading(db), options);
  };
}
