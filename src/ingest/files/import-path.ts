import { stat } from "node:fs/promises";
import type { Database } from "../../db/database.ts";
import { invalid } from "../../errors.ts";
import { checkSourceId } from "../../records/normalise.ts";
import { catalogueSubject } from "../../records/subjects.ts";
import { type ImportOptions, importListing } from "../import.ts";
import type { ImportReport } from "../listing.ts";
import { type DatedListing, type ReplayOptions, replayListings } from "../replay.ts";
import { checkListing, type PendingListing, uncheckedListing } from "./checked-listing.ts";
import { type DatedFile, datedFiles } from "./folder.ts";
import { isFileFormat } from "./format.ts";
import { isPlainFile, STANDARD_INPUT, unreadable } from "./input.ts";
import { loadMapping } from "./mapping.ts";
import type { FileOptions } from "./open.ts";
import { sourceOfFormat } from "./saved-reply.ts";
import { withSpool } from "./spool.ts";

export interface PathOptions
  extends Omit<ImportOptions, "onProgress">,
    Pick<ReplayOptions, "onListing">,
    Omit<FileOptions, "subject" | "format" | "spool" | "mapping" | "onRead"> {
  /** A file format or a built-in source. */
  format?: string;
  /** The path of a mapping module. */
  map?: string;
  /** `share` runs from 0 to 1, and stays 0 where the size is unknown. */
  onProgress?(share: number, records: number): void;
}

async function importFile(db: Database, pending: PendingListing, shareRead: () => number, options: PathOptions) {
  const listing = await pending.open(db);
  return importListing(db, listing, {
    ...options,
    onProgress: (records) => options.onProgress?.(listing.size ? records / listing.size : shareRead(), records),
  });
}

/** A file that is refused fails in its turn, so that the listings before it are imported. */
async function checkInOrder(files: DatedFile[], check: (path: string) => Promise<PendingListing>, after?: Date | null) {
  const listings: DatedListing[] = [];
  let last: Promise<PendingListing> | undefined;
  for (const { path, observedAt } of files) {
    // A replay opens no listing that is as old as the last import.
    if (!after || Date.parse(observedAt) > after.getTime()) last = last?.then(() => check(path)) ?? check(path);
    const checked = last as Promise<PendingListing>;
    listings.push({ name: path, observedAt, open: async (tx) => (await checked).open(tx) });
  }
  await Promise.allSettled([last]);
  return listings;
}

function importFolder(db: Database, listings: DatedListing[], options: PathOptions) {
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
    const known = await db.prisma.source.findUnique({
      where: { id: source },
      select: { subject: true, lastImportAt: true },
    });
    const subject = catalogueSubject(
      given.subject ?? builtIn?.subject ?? mapping?.subject ?? known?.subject ?? "subsidy",
    );
    const graceMs = given.graceMs ?? (given.complete ? builtIn?.graceMs : undefined);
    const options = { ...given, subject: subject.name, graceMs };
    let bytesRead = 0;
    const shareRead = () => (found?.size ? bytesRead / found.size : 0);
    const onRead = (bytes: number) => (bytesRead += bytes);
    const reading = { ...options, subject, format: fileFormat, mapping, builtIn, onRead };
    return withSpool(async (spool) => {
      const check = async (file: string) =>
        db.isEmbedded || mapping || builtIn || !(await isPlainFile(file))
          ? checkListing(file, reading, spool)
          : uncheckedListing(file, reading);
      if (!isFolder) return importFile(db, await check(path), shareRead, options);
      return importFolder(db, await checkInOrder(await datedFiles(path, reading), check, known?.lastImportAt), options);
    });
  };
}
